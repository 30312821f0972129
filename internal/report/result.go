package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// Result is the answer of a tool. At most one of Report, Listing, Search, Tables, Logs, Page, Wait and
// Error is set.
type Result struct {
	// Clusters are the names of those that were asked, if they have names.
	Clusters []string `json:"clusters,omitempty"`
	// Now is set if the answer holds times, which a model can judge only if it knows the present.
	Now time.Time `json:"now,omitzero"`

	Report  *Report  `json:"report,omitempty"`
	Listing *Listing `json:"listing,omitempty"`
	Search  *Search  `json:"search,omitempty"`
	Tables  Tables   `json:"tables,omitempty"`
	Logs    *Logs    `json:"logs,omitempty"`
	Page    *Page    `json:"page,omitempty"`
	Wait    *Wait    `json:"wait,omitempty"`
	Error   *Error   `json:"error,omitempty"`

	// Rows is set if Tables are one page of all the rows.
	Rows *RowPage `json:"rows,omitempty"`
	// Gaps are what the answer does not cover. A Report holds its own.
	Gaps []Gap `json:"gaps,omitempty"`
	// Notes are sentences about the call, such as that an argument was ignored.
	Notes []string `json:"notes,omitempty"`
}

// Wait is how a wait for a change ended.
type Wait struct {
	URI     string `json:"uri"`
	Version string `json:"version"`
	Changed bool   `json:"changed"`
	Seconds int    `json:"seconds"`
	// Problems is set if a resource that lists problems has changed.
	Problems *Progress `json:"problems,omitempty"`
}

func (w *Wait) setCluster(name string) {
	if qualify(name, &w.URI); w.Problems != nil {
		for i := range w.Problems.Transitions {
			p := &w.Problems.Transitions[i].Problem
			p.Object.Cluster = name
			qualify(name, &p.Next)
		}
	}
}

// Error is a failed call. Its message tells the model what would work.
type Error struct {
	Message string `json:"message"`
	// Suggestions are URIs that the caller may read, like the one that was asked for.
	Suggestions []string `json:"suggestions,omitempty"`
	// NothingToRead says that the caller may read no McpResource of the kind that the tool needs.
	NothingToRead bool `json:"nothingToRead,omitempty"`
}

func (e *Error) Error() string {
	text := fit.Shorten(e.Message, fit.ByteRoom/2)
	if e.NothingToRead {
		text += " A person can add them with `mcpres expose namespace/NAME`."
	}
	if e.Suggestions == nil {
		return text
	}
	return text + " You may read: " + strings.Join(e.Suggestions, ", ") + ". Call list_resources for more."
}

// Text renders the Result.
func (r Result) Text() string {
	text := r.heading() + GapsText(r.Gaps)
	switch {
	case r.Error != nil:
		text += r.Error.Error()
	case r.Report != nil:
		text += r.Report.CompactText() + r.narrowing()
	case r.Listing != nil:
		text += r.Listing.text()
	case r.Search != nil:
		text += r.Search.text()
	case r.Tables != nil:
		text += r.Tables.text()
	case r.Logs != nil:
		text += r.Logs.Text()
	case r.Page != nil:
		text += r.Page.text()
	case r.Wait != nil && r.Wait.Problems != nil:
		text += fmt.Sprintf("%s changed: version %s.\n%sCall read_resource for the content.", r.Wait.URI, r.Wait.Version, r.Wait.Problems.Text())
	case r.Wait != nil && r.Wait.Changed:
		text += fmt.Sprintf("%s changed: version %s. Call read_resource for the content.", r.Wait.URI, r.Wait.Version)
	case r.Wait != nil && len(r.Gaps) > 0:
		text += fmt.Sprintf("Saw no change in %ds, but one may have been missed: %s is at version %s.", r.Wait.Seconds, r.Wait.URI, r.Wait.Version)
	case r.Wait != nil:
		text += fmt.Sprintf("No change after %ds: %s is still at version %s. Call again to wait longer.", r.Wait.Seconds, r.Wait.URI, r.Wait.Version)
	}
	if r.Notes == nil {
		return text
	}
	return strings.TrimSuffix(text, "\n") + "\n" + fit.Shorten(strings.Join(r.Notes, "\n"), fit.MaxBytes/16) + "\n"
}

// heading says where and when the Result is from.
func (r Result) heading() string {
	var facts []string
	if len(r.Clusters) == 1 {
		facts = append(facts, "Cluster: "+r.Clusters[0]+".")
	} else if r.Clusters != nil {
		facts = append(facts, "Clusters: "+strings.Join(r.Clusters, ", ")+".")
	}
	if !r.Now.IsZero() {
		facts = append(facts, "Now: "+Time(r.Now)+".")
	}
	if facts == nil {
		return ""
	}
	return strings.Join(facts, " ") + "\n"
}

// narrowing says how to see the entries that were left out of the Report.
func (r Result) narrowing() string {
	switch {
	case r.Report.Coverage.Omitted == 0:
		return ""
	case len(r.Clusters) > 1:
		return "To see them, pass cluster or namespace.\n"
	case r.Report.Subject == Changes:
		return "To see them, pass namespace or name.\n"
	}
	return "To see them, pass namespace, or use read_resource.\n"
}

// Fit returns the Result with as many entries as fit the size that clients take whole.
func (r Result) Fit() Result {
	room := fit.Room{Bytes: fit.MaxBytes - 256, Lines: fit.MaxLines - 10} // the rest is for narrowing
	room.Take(Result{Clusters: r.Clusters, Now: r.Now, Gaps: r.Gaps, Notes: r.Notes}.Text())
	switch {
	case r.Report != nil:
		r.Report = new(r.Report.Fit(fit.Room{Bytes: min(room.Bytes, fit.ByteRoom), Lines: room.Lines}))
	case r.Listing != nil:
		r.Listing = new(r.Listing.fit(room))
	case r.Search != nil:
		r.Search = new(r.Search.fit(room))
	case r.Tables != nil && r.Rows == nil:
		r.Tables = r.Tables.fit(room)
	case r.Logs != nil:
		r.Logs = new(r.Logs.fit(room))
	case r.Page != nil:
		r.Page = new(r.Page.fit(room))
	case r.Wait != nil && r.Wait.Problems != nil:
		wait := *r.Wait
		wait.Problems, r.Wait = new(wait.Problems.fit(room.Part(2))), &wait
	}
	return r
}
