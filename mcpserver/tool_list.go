package mcpserver

import (
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// maxSuggestions is how many URIs an error offers in place of one that was not found.
const maxSuggestions = 5

type listArguments struct {
	Query     string `json:"query"`
	Namespace string `json:"namespace"`
	Cursor    string `json:"cursor"`
}

func (h *handler) listTool(c *call, arguments listArguments) (output, error) {
	list, err := h.gate.List(c.ctx, c.caller, arguments.Cursor)
	if err != nil {
		return output{}, err
	}
	words := strings.Fields(strings.ToLower(arguments.Query))
	namespace := asName(arguments.Namespace)
	listing := report.Listing{Filtered: len(words) > 0}
	left, described := fit.WholeRoom(), map[string]bool{}
	for listed := range list {
		if namespace != "" && listed.Entry.Key.Namespace != namespace || !mentions(listed, words) {
			continue
		}
		entry := report.Entry{URI: listed.URI, Template: listed.Template, MIMEType: listed.MIMEType, Cursor: listed.Cursor()}
		// A template's instances, and the same resource of other namespaces, need not repeat what it says.
		if description := describe(listed); !described[description] {
			entry.Description, described[description] = description, true
		}
		if !left.Take(entry.String()) {
			listing.Cursors = map[string]string{"": listing.Entries[len(listing.Entries)-1].Cursor}
			break
		}
		listing.Entries = append(listing.Entries, entry)
	}
	if namespace != "" && listing.Entries == nil && !listing.Filtered && arguments.Cursor == "" {
		return output{}, nothingIn(namespace)
	}
	return output{Result: report.Result{Listing: &listing}}, nil
}

func nothingIn(namespace string) error {
	return mistakef("There is nothing that you may read in the namespace %s. Call list_resources without namespace to see what there is.",
		fit.Shorten(namespace, maxArgument))
}

func mentions(listed access.Listed, words []string) bool {
	if len(words) == 0 {
		return true
	}
	text := strings.ToLower(strings.Join([]string{listed.URI, listed.Entry.Name, listed.Entry.Spec.Title, listed.Entry.Spec.Description}, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

func describe(listed access.Listed) string {
	const maxDescription = 8 << 10
	description := listed.Entry.Description()
	if title := listed.Entry.Spec.Title; title != "" {
		description = title + ". " + description
	}
	return fit.Shorten(fit.OneLine(description), maxDescription)
}

// withSuggestions adds to a failed read the URIs that are most like the one asked for. They come from
// the caller's own list, so they show nothing of what is hidden.
func (h *handler) withSuggestions(c *call, uri string, err error) error {
	refusal := access.Explain(err)
	if refusal.Code != access.NotFound && refusal.Code != access.Invalid {
		return err
	}
	list, err := h.gate.List(c.ctx, c.caller, "")
	if err != nil {
		return err
	}
	var closest, siblings []string
	longest := 0
	parent := uri[:strings.LastIndexByte(uri, '/')+1]
	for listed := range list {
		if name, found := strings.CutPrefix(listed.URI, parent); found && !listed.Template && !strings.Contains(name, "/") {
			siblings = append(siblings, name)
		}
		shared := 0
		for shared < len(uri) && shared < len(listed.URI) && uri[shared] == listed.URI[shared] {
			shared++
		}
		if listed.URI == uri || shared < longest {
			continue
		}
		if shared > longest {
			closest, longest = nil, shared
		}
		if len(closest) < maxSuggestions {
			closest = append(closest, listed.URI)
		}
	}
	if len(closest) == 0 {
		return mistakef("%s. Call list_resources to see what you may read.", refusal.Message)
	}
	return &report.Error{Message: strings.TrimSpace(refusal.Message + ". " + report.DidYouMean(uri[len(parent):], siblings)), Suggestions: closest}
}
