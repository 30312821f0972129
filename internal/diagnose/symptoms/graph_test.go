package symptoms

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/golden"
)

// The golden file has every call of the first case, and of the others those that fail or have a fault.
func TestCalls(t *testing.T) {
	var all strings.Builder
	for i, c := range cases {
		s := newShop()
		c.seed(s)
		fmt.Fprintf(&all, "=== %s\n", c.title)
		_, calls := Problems(s.input())
		for _, call := range calls {
			arrow := "->"
			if call.Failing {
				arrow = "FAILS AT"
			}
			if i == 0 || (call.Failing || call.Fault != "") && call.From.Kind != "Service" {
				fmt.Fprintln(&all, strings.TrimSpace(fmt.Sprintf("%s %s %s %s/%s %s", call.From.Name, arrow, call.To.Kind, call.To.Namespace, call.To.Name, call.Fault)))
			}
		}
	}
	golden.Check(t, "testdata/calls.txt", all.String())
}

func TestCallsAreRedacted(t *testing.T) {
	s := newShop()
	wrongPassword(s)
	in := s.input()
	in.Redact = strings.NewReplacer("cart", "X", "ledger.payments", "X").Replace
	_, calls := Problems(in)
	if got := fmt.Sprintf("%+v", calls); len(calls) == 0 || strings.Contains(got, "cart") || strings.Contains(got, "ledger") || strings.Contains(got, "payments") {
		t.Errorf("got %s", got)
	}
}
