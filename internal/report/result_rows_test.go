package report

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestPagesOfSeveralClustersGiveEachRowOnce(t *testing.T) {
	table := func(cluster, resource string, rows int) Table {
		made := Table{Kind: "Pod", Resource: resource, Columns: []string{NameColumn, "Status"}}
		for i := range rows {
			name := fmt.Sprint("pod-", i)
			made.Add(Row{Object{Cluster: cluster, Namespace: []string{"a", "a-b", "b"}[i%3], Name: name}, map[string]string{NameColumn: name, "Status": "Running"}})
		}
		return made
	}
	clusters := []Tables{{table("x", "pods", 7)}, {table("y", "pods", 40), table("y", "pods.example.com", 11)}, {table("z", "pods", 0)}}
	var want Result
	for _, tables := range clusters {
		want = MergeResults(want, Result{Tables: tables})
	}
	for limit, wantPages := range map[int]int{1: 40, 1 << 20: 1} {
		var got Result
		pages := 0
		for from := ""; pages == 0 || from != ""; pages++ {
			results := make([]Result, len(clusters))
			for i, tables := range clusters {
				results[i].Tables, results[i].Rows = tables.Page(from, limit)
			}
			page := MergeResults(results...).Fit()
			got, from = MergeResults(got, page), page.Rows.Next
		}
		if diff := cmp.Diff(want.Tables, got.Tables); diff != "" || pages != wantPages {
			t.Errorf("a limit of %d took %d pages, want %d\n%s", limit, pages, wantPages, diff)
		}
	}
}
