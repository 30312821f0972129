package access

import (
	"context"
	"encoding/base64"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// Listed is an entry of a list: a concrete URI or a template.
type Listed struct {
	Entry    *registry.Entry
	URI      string
	MIMEType string
	// Template says that URI is a template, and Instance that it is one of a template's URIs.
	Template, Instance bool
	// Encoding is that of the entry's own URI, and not of an Instance.
	Encoding *content.Encoding
}

// Forms says what a list holds.
type Forms int

// The forms of URI, which can be combined.
const (
	ConcreteURIs Forms = 1 << iota
	Templates
)

// Cursor returns the cursor from which a list goes on after this entry. It holds nothing but what the
// caller was shown, so it works on any replica.
func (l Listed) Cursor() string {
	at := l.position()
	return base64.StdEncoding.EncodeToString([]byte(at.key.Namespace + " " + at.key.Name + " " + at.uri))
}

// position is a place in the order of lists. A template comes before its instances.
type position struct {
	key registry.Key
	uri string
}

func (l Listed) position() position {
	if l.Template {
		return position{key: l.Entry.Key}
	}
	return position{l.Entry.Key, l.URI}
}

// List returns, in order, the templates and the concrete URIs that the caller may read, from after
// the cursor.
func (g *Gate) List(ctx context.Context, caller Caller, cursor string) (iter.Seq[Listed], error) {
	return g.ListOnly(ctx, caller, cursor, ConcreteURIs|Templates)
}

// ListOnly is List for some forms of URI. It spends no time on the instances of the others.
func (g *Gate) ListOnly(ctx context.Context, caller Caller, cursor string, forms Forms) (iter.Seq[Listed], error) {
	var after position
	if cursor != "" {
		decoded, err := base64.StdEncoding.DecodeString(cursor)
		parts := strings.SplitN(string(decoded), " ", 3)
		if err != nil || len(parts) != 3 {
			return nil, g.refuse(ctx, event{caller: caller, action: "list"}, &Error{Code: Invalid, Message: "the cursor is not valid; list again without it"})
		}
		after = position{registry.Key{Namespace: parts[0], Name: parts[1]}, parts[2]}
	}
	seen, err := g.visible(ctx, event{caller: caller, action: "list"})
	return seen.after(after, forms), err
}

// after reads only the catalog's own arrays on its way. Following a pointer to each of many entries would
// make a page of a large registry slower than one of a small registry, which fits the processor's cache.
func (v view) after(after position, forms Forms) iter.Seq[Listed] {
	return func(yield func(Listed) bool) {
		for _, section := range v[sort.Search(len(v), func(i int) bool { return v[i].Namespace >= after.key.Namespace }):] {
			from, resumed := slices.BinarySearchFunc(section.Items, after.key, func(item registry.Item, key registry.Key) int {
				return registry.CompareKeys(item.Entry.Key, key)
			})
			for _, item := range section.Items[from:] {
				template, instances := item.Template, item.Instances
				if resumed {
					instances, resumed = instances[sort.Search(len(instances), func(i int) bool { return instances[i].URI > after.uri }):], false
				} else if forms&Templates != 0 && template.URI != "" && !yield(Listed{Entry: item.Entry, URI: template.URI, MIMEType: template.MIMEType, Template: true, Encoding: item.Encoding}) {
					return
				}
				for i := 0; forms&ConcreteURIs != 0 && i < len(instances); i++ {
					if !yield(Listed{Entry: item.Entry, URI: instances[i].URI, MIMEType: instances[i].MIMEType, Instance: template.URI != "", Encoding: item.Encoding}) {
						return
					}
				}
			}
		}
	}
}

// Complete returns the values of a template's variable that start with typed, in any letter case,
// given the values already chosen. A template that the caller may not see has none.
func (g *Gate) Complete(ctx context.Context, caller Caller, template, variable, typed string, chosen map[string]string) ([]string, error) {
	seen, err := g.visible(ctx, event{caller: caller, action: "complete"})
	if err != nil {
		return nil, err
	}
	if parsed, err := uri.Parse(template); err == nil {
		template = parsed.String()
	}
	typed = strings.ToLower(typed)
	for _, section := range seen {
		for _, item := range section.Items {
			if item.Entry.Template.String() == template {
				values := g.registry.Values(item.Entry, variable, chosen)
				return slices.DeleteFunc(values, func(value string) bool { return !strings.HasPrefix(strings.ToLower(value), typed) }), nil
			}
		}
	}
	return nil, nil
}
