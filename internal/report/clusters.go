package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// Qualify puts a cluster's name, if there is one, in front of a URI or a cursor.
func Qualify(cluster, uri string) string {
	if cluster == "" {
		return uri
	}
	return cluster + "+" + uri
}

// QualifyLinks puts the cluster's name in front of the URIs to read next.
func (r *Report) QualifyLinks(cluster string) {
	qualify(cluster, &r.Next)
	for i := range r.Problems {
		qualify(cluster, &r.Problems[i].Next)
	}
}

func qualify(cluster string, uris ...*string) {
	for _, uri := range uris {
		if *uri != "" {
			*uri = Qualify(cluster, *uri)
		}
	}
}

// SetCluster puts a cluster's name on the URIs, objects and places of a server's Result. What only looks
// like a URI, as in a ConfigMap or a log, stays as it is.
func (r *Result) SetCluster(name string) {
	// A server that has another name for itself may be the wrong one, so that name is shown.
	label := name
	if len(r.Clusters) > 0 && !strings.EqualFold(r.Clusters[0], name) {
		label += " (which calls itself " + fit.Cut(r.Clusters[0], 63) + ")"
	}
	r.Clusters = []string{label}
	setCluster(r.Gaps, name, r.Search == nil && r.Tables == nil && r.Logs == nil)
	switch {
	case r.Report != nil:
		r.Report.setCluster(name)
	case r.Listing != nil:
		for i := range r.Listing.Entries {
			e := &r.Listing.Entries[i]
			e.Cluster = name
			qualify(name, &e.URI, &e.Cursor)
		}
		if cursor, more := r.Listing.Cursors[""]; more {
			r.Listing.Cursors = map[string]string{name: Qualify(name, cursor)}
		}
	case r.Search != nil:
		for i := range r.Search.Matches {
			m := &r.Search.Matches[i]
			m.Cluster = name
			qualify(name, &m.URI, &m.Link)
		}
	case r.Tables != nil:
		r.Tables.setCluster(name)
	case r.Logs != nil:
		r.Logs.setCluster(name)
	case r.Page != nil:
		qualify(name, &r.Page.URI)
		for i := range r.Page.Lines {
			qualify(name, &r.Page.Lines[i].Link)
		}
	case r.Wait != nil:
		r.Wait.setCluster(name)
	case r.Error != nil:
		for i := range r.Error.Suggestions {
			qualify(name, &r.Error.Suggestions[i])
		}
	}
}

func (r *Report) setCluster(name string) {
	r.QualifyLinks(name)
	for i := range r.Problems {
		r.Problems[i].Object.Cluster = name
	}
	for i := range r.Changes {
		r.Changes[i].Object.Cluster = name
	}
	for i := range r.Metrics {
		r.Metrics[i].Cluster = name
	}
	r.Figures.setCluster(name)
	c := &r.Coverage
	for i, namespace := range c.Namespaces {
		c.Namespaces[i] = name + "/" + namespace
	}
	omitted := map[string]int{}
	for namespace, n := range c.OmittedIn {
		omitted[name+"/"+namespace] = n
	}
	c.OmittedIn = omitted
	setCluster(c.Gaps, name, len(c.Namespaces) > 0)
}

// setCluster leaves a gap without a Place as it is if the rest of the result says what it is about.
func setCluster(gaps []Gap, name string, placeIsKnown bool) {
	for i := range gaps {
		g := &gaps[i]
		if g.Place != "" || !placeIsKnown {
			g.Place = Object{Cluster: name, Namespace: g.Place}.place()
		}
		if isURI(g.What) {
			qualify(name, &g.What)
		}
	}
}

// MergeResults returns one Result for those that clusters gave to the same call. A cluster that gave none
// is a Result with only a gap.
func MergeResults(results ...Result) Result {
	var merged Result
	var reports []Report
	var logs []Logs
	for _, r := range results {
		merged.Clusters, merged.Gaps = append(merged.Clusters, r.Clusters...), append(merged.Gaps, r.Gaps...)
		merged.Notes, merged.Now = xslices.AppendNew(merged.Notes, r.Notes...), times.Latest(merged.Now, r.Now)
		switch {
		case r.Report != nil:
			reports = append(reports, *r.Report)
		case r.Tables != nil:
			merged.Tables, merged.Rows = MergeTables(slices.Concat(merged.Tables, r.Tables)), merged.Rows.earlier(r.Rows)
		case r.Logs != nil:
			logs = append(logs, *r.Logs)
		case r.Listing != nil:
			merged.Listing = cmp.Or(merged.Listing, &Listing{Filtered: r.Listing.Filtered, Cursors: map[string]string{}})
			merged.Listing.Entries = append(merged.Listing.Entries, r.Listing.Entries...)
			maps.Copy(merged.Listing.Cursors, r.Listing.Cursors)
		case r.Search != nil:
			s := cmp.Or(merged.Search, &Search{})
			merged.Search = &Search{
				Matches: append(s.Matches, r.Search.Matches...), Skipped: addCounts(s.Skipped, r.Search.Skipped),
				Searched: s.Searched + r.Search.Searched, Logs: s.Logs + r.Search.Logs, Omitted: s.Omitted + r.Search.Omitted,
			}
		}
	}
	switch {
	case reports != nil:
		merged.Report, merged.Gaps = new(Merge(append(reports, Report{Coverage: Coverage{Gaps: merged.Gaps}})...)), nil
	case logs != nil:
		merged.Logs = new(MergeLogs(logs...))
	case merged.Listing == nil && merged.Search == nil && merged.Tables == nil:
		merged.Error = &Error{Message: "Nothing was checked."}
	}
	return merged
}
