package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// NameColumn is the first column of every Table.
const NameColumn = "Name"

// Table is the objects of one kind, with the columns that kubectl get -o wide prints.
type Table struct {
	Kind string `json:"kind"`
	// Resource tells kinds of the same name apart, as in deployments.apps.
	Resource string   `json:"resource"`
	Columns  []string `json:"columns"`
	Rows     []Row    `json:"rows"`
	// Omitted counts the rows that were left out to fit.
	Omitted int `json:"omitted,omitempty"`
	// Statuses counts all the rows, also those that were left out, by their column Status.
	Statuses map[string]int `json:"statuses,omitempty"`
}

// Row is one object of a Table.
type Row struct {
	Object Object `json:"object"`
	// Cells are by the names of the columns. One that the McpResource does not serve is absent.
	Cells map[string]string `json:"cells"`
}

// Tables are those of all the kinds that a name stands for, which is usually one.
type Tables []Table

// Add adds a row, and counts it.
func (t *Table) Add(row Row) {
	t.Rows = append(t.Rows, row)
	if status := row.Cells["Status"]; status != "" {
		t.Statuses = addCounts(t.Statuses, map[string]int{status: 1})
	}
}

// MergeTables joins the tables of each resource. Of two rows for one object it keeps the fuller.
func MergeTables(tables Tables) (merged Tables) {
	for _, same := range xslices.GroupBy(tables, func(t Table) string { return t.Resource }) {
		joined := Table{Kind: same[0].Kind, Resource: same[0].Resource, Rows: []Row{}}
		var rows []Row
		// The widest table sets the order of the columns.
		slices.SortStableFunc(same, func(a, b Table) int { return len(b.Columns) - len(a.Columns) })
		for _, t := range same {
			joined.Columns = xslices.AppendNew(joined.Columns, t.Columns...)
			rows, joined.Omitted, joined.Statuses = append(rows, t.Rows...), joined.Omitted+t.Omitted, addCounts(joined.Statuses, t.Statuses)
		}
		slices.SortStableFunc(rows, func(a, b Row) int {
			return cmp.Or(cmp.Compare(a.Object.place(), b.Object.place()), cmp.Compare(a.Object.Name, b.Object.Name), len(b.Cells)-len(a.Cells))
		})
		for i, row := range rows {
			if i == 0 || row.Object != rows[i-1].Object {
				joined.Rows = append(joined.Rows, row)
			} else if status := row.Cells["Status"]; joined.Statuses[status] > 0 {
				joined.Statuses[status]--
			}
		}
		maps.DeleteFunc(joined.Statuses, func(_ string, n int) bool { return n == 0 })
		merged = append(merged, joined)
	}
	return merged
}

// Summary returns a line such as "12 Pods: 10 Running, 2 Pending.".
func (t Table) Summary() string {
	return strings.TrimSuffix(Count(len(t.Rows)+t.Omitted, t.Kind)+": "+listCounts(t.Statuses, "%d %s", maxListed), ": ") + ".\n"
}

// Lines returns the heading and the rows, aligned. The cluster and the namespace come first if withPlace is set.
func (t Table) Lines(withPlace bool) []string {
	withCluster := withPlace && slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Object.Cluster != "" })
	withNamespace := withPlace && slices.ContainsFunc(t.Rows, func(r Row) bool { return r.Object.Namespace != "" })
	var out strings.Builder
	aligned := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	write := func(o Object, cell func(column string) string) {
		var cells []string
		if withCluster {
			cells = append(cells, o.Cluster)
		}
		if withNamespace {
			cells = append(cells, o.Namespace)
		}
		for _, column := range t.Columns {
			cells = append(cells, quoteUnprintable(fit.OneLine(cell(column))))
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	write(Object{Cluster: "CLUSTER", Namespace: "NAMESPACE"}, strings.ToUpper)
	for _, row := range t.Rows {
		write(row.Object, func(column string) string {
			if cell, served := row.Cells[column]; served {
				return cmp.Or(cell, "<none>")
			}
			return "<unknown>"
		})
	}
	_ = aligned.Flush() // A strings.Builder does not fail.
	return slices.Collect(strings.Lines(out.String()))
}

func (tables Tables) text() string {
	var out strings.Builder
	for _, t := range tables {
		if len(tables) > 1 {
			out.WriteString(t.Resource + ": ")
		}
		if out.WriteString(t.Summary()); len(t.Rows) > 0 {
			out.WriteString(strings.Join(t.Lines(true), ""))
		}
		if t.Omitted > 0 {
			fmt.Fprintf(&out, "Left out to fit: %s. To see them, pass namespace or selector.\n", Count(t.Omitted, "row"))
		}
	}
	return out.String()
}

func (tables Tables) fit(room fit.Room) Tables {
	return xslices.Map(tables, func(t Table) Table { return t.fit(room.Part(len(tables))) })
}

func (t Table) fit(room fit.Room) Table {
	lines := t.Lines(true)
	room.Take(t.Resource + ": " + lines[0])
	slots := make([]slot, len(t.Rows))
	for i, row := range t.Rows {
		slots[i] = slot{row.Object, lines[i+1]}
	}
	return share(room, slots, func(t Table) string { return Tables{t}.text() }, func(shown []bool) Table {
		fitted := t
		kept, left := split(t.Rows, shown)
		fitted.Rows, fitted.Omitted = append([]Row{}, kept...), t.Omitted+len(left)
		return fitted
	})
}

func (tables Tables) setCluster(name string) {
	for _, t := range tables {
		for i := range t.Rows {
			t.Rows[i].Object.Cluster = name
		}
	}
}
