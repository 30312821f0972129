package object

import (
	"cmp"
	"context"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/plaintext"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/fields"
)

// maxNodes bounds the keys and values of one object. The YAML encoder holds some 300 bytes for each,
// however short it is.
const maxNodes = 150_000

// render writes a decoded value, which it changes, as YAML in kubectl's layout. The notes go on top as
// comments. known, if set, has the values of the object's Secrets.
func render(ctx context.Context, spec source.Spec, known *redact.Redactor, notes []string, value any) (source.Content, error) {
	r := renderer{forNames: spec.Redactor, forValues: cmp.Or(known, spec.Redactor)}
	value, err := r.prepare(ctx, "", value, 0)
	if err != nil {
		return source.Content{}, err
	}
	out := &boundedText{room: spec.Limit}
	for _, note := range notes {
		out.text.WriteString("# " + strings.Join(strings.Fields(plaintext.Line(note)), " ") + "\n")
	}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err = encoder.Encode(value); err == nil {
		err = encoder.Close()
	}
	switch {
	case out.room < 0:
		return source.Content{}, fields.TooLarge(spec.Limit)
	case err != nil:
		return source.Content{}, failure.Errorf(failure.ReasonRefused, "the object cannot be written as YAML")
	}
	text := out.text.String()
	return source.Content{Data: text, MIMEType: source.YAML, Redactions: strings.Count(text, redact.Placeholder), MaxAge: source.UntilChanged}, nil
}

// renderList joins rendered lists of one item each.
func renderList(items []source.Content) source.Content {
	list := source.Content{MIMEType: source.YAML, MaxAge: source.UntilChanged}
	var body strings.Builder
	for _, item := range items {
		body.WriteString(item.Data)
		list.Redactions += item.Redactions
	}
	if list.Data = "apiVersion: v1\nkind: List\nitems:\n" + body.String(); body.Len() == 0 {
		list.Data = "apiVersion: v1\nkind: List\nitems: []\n"
	}
	return list
}

// boundedText fails the write that goes past its room.
type boundedText struct {
	text strings.Builder
	room int
}

func (b *boundedText) Write(data []byte) (int, error) {
	if b.room -= len(data); b.room < 0 {
		return 0, io.ErrShortWrite
	}
	return b.text.Write(data)
}

type renderer struct {
	// forValues also knows the values of Secrets. Names keep those, since a database's user is often
	// named after its workload.
	forNames, forValues *redact.Redactor
	nodes               int
}

// prepare checks the limits, and redacts each string as the document that it may be, since patterns
// would not find their lines once those are indented or escaped. The pass over the whole content then
// catches keys such as "password". under is the value's own key, if it has one.
func (r *renderer) prepare(ctx context.Context, under string, value any, depth int) (_ any, err error) {
	if r.nodes++; r.nodes > maxNodes {
		return nil, failure.Errorf(failure.ReasonTooLarge, "the object has more than %d keys and values; choose fewer fields", maxNodes)
	}
	if depth > fields.MaxDepth {
		return nil, fields.ErrTooDeep
	}
	switch value := value.(type) {
	case map[string]any:
		r.nodes += len(value)
		for key, below := range value {
			if value[key], err = r.prepare(ctx, key, below, depth+1); err != nil {
				return nil, err
			}
		}
	case []any:
		for i, item := range value {
			if value[i], err = r.prepare(ctx, "", item, depth+1); err != nil {
				return nil, err
			}
		}
	case string:
		redactor := r.forValues
		if under == "name" || under == "namespace" {
			redactor = r.forNames
		}
		text, _, err := redactor.DocumentContext(ctx, value, "")
		if err != nil {
			return nil, source.RedactionFailure(ctx, err)
		}
		// The encoder's block style loses white space at the start.
		if strings.IndexFunc(text, unicode.IsSpace) == 0 {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}, nil
		}
		return text, nil
	}
	return value, nil
}
