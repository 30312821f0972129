package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/kindtest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

func TestRecord(t *testing.T) {
	ns, dir := kindtest.NewNamespace(t, "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: main, image: app}]}}"), t.TempDir()
	if err := record(t.Context(), kindtest.Cluster.Client, &incident{Name: "one", Group: faults, Complaint: "pod/web", namespace: ns.Name}, dir); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "one.txt"))
	if err != nil {
		t.Fatal(err)
	}
	kindtest.Holds(t, string(text), "=== one\n# now: ", `"kind":"Pod"`, "}\n---\n{", `"name":"shop"`, "}\n--> problems\n--> view Pod web\n")
	kindtest.Lacks(t, string(text), ns.Name, "kube-system", "managedFields")
}
