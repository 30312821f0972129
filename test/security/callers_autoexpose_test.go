package security_test

import (
	"context"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// What the operator exposes by itself is read under the same grants as what a person wrote. The test is not
// parallel, because its operator must lead, and would write the status of other tests' McpResources.
func TestEachCallerAgainstAutoExposedNamespaces(t *testing.T) {
	home := harness.NewNamespace(t)
	namespaces := map[string]harness.Namespace{
		"own": harness.NewNamespace(t), "other": harness.NewNamespace(t), "unlabeled": harness.NewNamespace(t), "unserved": harness.NewNamespace(t),
	}
	selector, servedNames := "auto="+home.Name, []string{namespaces["own"].Name, namespaces["other"].Name, namespaces["unlabeled"].Name}
	config, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{
		Name: "auto", Namespace: home.Name, Served: servedNames,
		Values: "{autoExpose: {namespaceSelector: " + selector + "}, admissionPolicy: {enabled: false}, rbac: {aggregate: false}}",
	})
	harness.Check(t, err)
	label := func(namespace, change string) {
		_, err := harness.Cluster.Kubectl(context.Background(), "label", "namespace", namespace, change)
		harness.Check(t, err)
	}
	s := startAs(t, config, "--rate-limit=0", "--leader-elect=false", "--leader-election-namespace="+home.Name,
		"--namespaces="+strings.Join(servedNames, ","), "--auto-expose-selector="+selector)
	in := func(name string) *site {
		return &site{Namespace: namespaces[name], Operator: s.Operator, client: s.client}
	}
	for _, name := range []string{"unlabeled", "unserved", "other", "own"} {
		namespaces[name].ConfigMap("settings", "text", "content of "+name)
		if name != "unlabeled" {
			label(namespaces[name].Name, selector)
		}
	}
	for _, name := range []string{"own", "other"} {
		s.await(t, "problems://"+namespaces[name].Name) // the last to be created
	}

	// A grant where nothing is exposed shows nothing.
	team := in("own").reader(t, "team")
	in("unlabeled").grant(t, "team", "User", team.user)
	in("unserved").grant(t, "team", "User", team.user)
	for _, caller := range []struct {
		account
		reads string
	}{{team, "own"}, {in("other").reader(t, "neighbor"), "other"}, {in("own").account(t, "no-permissions"), ""}} {
		t.Run(caller.name, func(t *testing.T) {
			harness.EachEra(t, func(t *testing.T, era string) {
				w := s.connect(t, era, caller.token)
				for name, ns := range namespaces {
					checkExposed(t, w, ns, "content of "+name, name == caller.reads)
				}
			})
		})
	}

	label(namespaces["own"].Name, "auto-")
	w := s.connect(t, harness.Modern, team.token)
	harness.Eventually(t, func() error {
		return unless(!strings.Contains(tool(t, w, "list_resources", object{}).Body, namespaces["own"].Name), "the namespace is still listed")
	})
	checkExposed(t, w, namespaces["own"], "content of own", false)
}

// checkExposed checks that a caller is shown a namespace, whose ConfigMap settings holds text, or that it looks absent.
func checkExposed(t *testing.T, w *harness.Wire, ns harness.Namespace, text string, may bool) {
	t.Helper()
	uri, absent := "configmap://"+ns.Name+"/settings/text", "configmap://"+ns.Name+"-absent/settings/text"
	for _, m := range []struct {
		shows string
		ask   func() *harness.Reply
	}{
		{ns.Name, func() *harness.Reply { return w.Call(t, "resources/list", nil) }},
		{ns.Name, func() *harness.Reply { return w.Call(t, "resources/templates/list", nil) }},
		{ns.Name, func() *harness.Reply { return tool(t, w, "list_resources", object{}) }},
		{ns.Name, func() *harness.Reply { return tool(t, w, "find_problems", object{}) }},
		{ns.Name, func() *harness.Reply { return tool(t, w, "list_changes", object{}) }},
		{"settings", func() *harness.Reply {
			return tool(t, w, "list_objects", object{"namespace": ns.Name, "kind": "configmaps"})
		}},
		{text, func() *harness.Reply { return tool(t, w, "search_resources", object{"query": "content of"}) }},
		{text, func() *harness.Reply { return read(t, w, uri) }},
	} {
		if may {
			awaitReply(t, m.ask, m.shows)
		} else if body := m.ask().Body; strings.Contains(body, m.shows) {
			t.Errorf("%q is shown: %s", m.shows, body)
		}
	}
	if a, b := gist(t, read(t, w, uri), uri), gist(t, read(t, w, absent), absent); !may && a != b {
		t.Errorf("a forbidden URI gives\n%s\nand an absent one\n%s", a, b)
	}
}
