package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestGetPrintsMoreRowsThanFitOneResult(t *testing.T) {
	o := harness.Install(t)
	ns := harness.NewNamespace(t)
	// With a long cell in each, these rows are too many for a model.
	var want strings.Builder
	for i := range 150 {
		ns.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: s%03d, annotations: {note: %s}}, spec: {clusterIP: None}}`, i, strings.Repeat("word ", 100)))
		fmt.Fprintf(&want, "service/s%03d\n", i)
	}
	succeeds(t, "expose", "namespace/"+ns.Name)
	get := []string{"get", "svc", "-n", ns.Name, "--annotation", "note", "-o", "name", patient}
	equal(t, succeeds(t, get...), want.String())
	token := file(t, harness.ClientToken)
	equal(t, succeeds(t, append(get, "--clusters", "a="+o.URL+",b="+o.URL, "--token-file", "a="+token, "--token-file", "b="+token)...), want.String()+want.String())
}
