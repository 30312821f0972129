package report

import (
	"maps"
	"slices"
)

// RowPage marks a Result whose Tables are one page of all the rows. Such a Result is for a program that
// prints them all, so it is not fitted to what a model takes.
type RowPage struct {
	// Next is where the next page starts, or "" after the last. It holds for every cluster.
	Next string `json:"next,omitempty"`
}

// position orders the rows of all tables. Unlike an index, it skips no row when objects come and go.
func (r Row) position() string { return r.Object.Namespace + "/" + r.Object.Name }

// Page returns the rows from a position on, until their cells come to limit bytes. "" is the start.
func (tables Tables) Page(from string, limit int) (page Tables, rest *RowPage) {
	sizes := map[string]int{}
	for _, t := range tables {
		for _, row := range t.Rows {
			for column, cell := range row.Cells {
				if position := row.position(); position >= from {
					sizes[position] += len(column) + len(cell)
				}
			}
		}
	}
	rest = &RowPage{}
	for _, position := range slices.Sorted(maps.Keys(sizes)) {
		if limit <= 0 {
			rest.Next = position
			break
		}
		limit -= sizes[position]
	}
	for _, t := range tables {
		kept := Table{Kind: t.Kind, Resource: t.Resource, Columns: t.Columns, Rows: []Row{}}
		for _, row := range t.Rows {
			if position := row.position(); position >= from && (rest.Next == "" || position < rest.Next) {
				kept.Add(row)
			}
		}
		page = append(page, kept)
	}
	return page, rest
}

// earlier returns the page that ends first. Going on from there repeats rows of the other, which MergeTables drops.
func (p *RowPage) earlier(other *RowPage) *RowPage {
	if p == nil || other != nil && other.Next != "" && (p.Next == "" || other.Next < p.Next) {
		return other
	}
	return p
}
