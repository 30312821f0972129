package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/report/fit"
)

func TestDidYouMean(t *testing.T) {
	names := []string{"api", "apiv2", "checkout", "checkout-worker", "db", "api"}
	for typed, want := range map[string]string{
		"apii": "Did you mean api?", "aip": "Did you mean api?", "Chekcout": "Did you mean checkout?",
		"checkout-w": "Did you mean checkout or checkout-worker?", "api": "", "mail": "", "": "",
	} {
		if got := DidYouMean(typed, names); got != want {
			t.Errorf("%q gave %q, want %q", typed, got, want)
		}
	}
}

func TestATableThatIsCutStillCountsAllItsRows(t *testing.T) {
	pods := func(namespace string, count int) Result {
		table := Table{Kind: "Pod", Resource: "pods", Columns: []string{NameColumn, "Status"}}
		for i := range count {
			name := fmt.Sprintf("a-pod-with-a-long-name-%04d", i)
			table.Add(Row{Object: Object{Namespace: namespace, Kind: "Pod", Name: name}, Cells: map[string]string{NameColumn: name, "Status": "Running"}})
		}
		return Result{Tables: Tables{table}}.Fit()
	}
	big, small := pods("big", 3000), pods("small", 1)
	big.SetCluster("prod")
	small.SetCluster("staging")
	merged := MergeResults(big, small).Fit()
	text := merged.Text()
	if table := merged.Tables[0]; len(text) > fit.MaxBytes || len(table.Rows)+table.Omitted != 3001 {
		t.Errorf("%d rows and %d more in %d bytes", len(table.Rows), table.Omitted, len(text))
	}
	for _, want := range []string{"3001 Pods: 3001 Running.\nCLUSTER ", "\nstaging  small ", "\nLeft out to fit: "} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.500s", want, text)
		}
	}
}
