package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// Listing is a page of the resources and templates that a caller may read.
type Listing struct {
	Entries []Entry `json:"entries,omitempty"`
	// Filtered says that a query chose the entries.
	Filtered bool `json:"filtered,omitempty"`
	// Cursors has the cursor of the next page for each cluster that has one. A server's own is under "".
	Cursors map[string]string `json:"cursors,omitempty"`
}

// Entry is a resource or a template.
type Entry struct {
	Cluster  string `json:"cluster,omitempty"`
	URI      string `json:"uri"`
	Template bool   `json:"template,omitempty"`
	MIMEType string `json:"mimeType,omitempty"`
	// Description is left out if an earlier entry of the page has the same.
	Description string `json:"description,omitempty"`
	// Cursor continues the list after this entry.
	Cursor string `json:"cursor"`
}

// String returns the entry as it is shown, with its line end.
func (e Entry) String() string {
	line := e.URI
	if e.Template {
		line += " (template)"
	}
	if e.MIMEType != "" {
		line += " [" + e.MIMEType + "]"
	}
	if e.Description != "" {
		line += " - " + e.Description
	}
	return line + "\n"
}

func (l Listing) text() string {
	var out strings.Builder
	for _, e := range l.Entries {
		out.WriteString(e.String())
	}
	for _, cluster := range slices.Sorted(maps.Keys(l.Cursors)) {
		fmt.Fprintf(&out, "There are more%s. Call again with the same query and cursor=%s, or narrow the query.\n",
			strings.TrimSuffix(" in "+cluster, " in "), l.Cursors[cluster])
	}
	if l.Filtered {
		return cmp.Or(out.String(), "No resource has all those words. Try fewer, or no query; search_resources looks inside the content.")
	}
	return cmp.Or(out.String(), "There is nothing that you may read. Someone must apply an McpResource, or bind you to the role mcpres-reader.")
}

func (l Listing) fit(room fit.Room) Listing {
	slots := xslices.Map(l.Entries, func(e Entry) slot { return slot{Object{Cluster: e.Cluster}, e.String()} })
	return share(room, slots, Listing.text, func(shown []bool) Listing {
		kept, last := Listing{Filtered: l.Filtered, Cursors: map[string]string{}}, map[string]string{}
		maps.Copy(kept.Cursors, l.Cursors)
		for i, e := range l.Entries {
			if shown[i] {
				kept.Entries, last[e.Cluster] = append(kept.Entries, e), e.Cursor
			} else {
				kept.Cursors[e.Cluster] = cmp.Or(last[e.Cluster], Qualify(e.Cluster, ""))
			}
		}
		return kept
	})
}
