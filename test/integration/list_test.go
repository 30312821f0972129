package integration_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpres/mcpres/test/internal/harness"
)

const runbooks = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, labels: {docs: runbook}}, data: {deploy.md: a, Debug.md: b}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: billing, labels: {docs: runbook}}, data: {refunds.md: c}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: private}, data: {keys.md: d}}`

const runbookSpec = `uri: 'docs://NS/{team}/{page}', title: Runbooks, description: What to do.,
	annotations: {audience: [assistant], priority: 0.5}, parameters: [{name: team, description: Who is on call.}],
	source: {configMap: {selector: {matchLabels: {docs: runbook}}, name: $(team), key: $(page)}}`

func TestListsShowInstancesAndFollowTheCluster(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t), harness.NewNamespace(t)
		ns.Apply(runbooks)
		ns.Serve("runbooks", runbookSpec)
		c := o.Connect(t, era)
		uris := []string{ns.Expand("docs://NS/billing/refunds.md"), ns.Expand("docs://NS/shop/Debug.md"), ns.Expand("docs://NS/shop/deploy.md")}
		awaitURIs(t, c, uris...)

		list, err := c.ListResources(t.Context(), nil)
		harness.Check(t, err)
		if r := list.Resources[0]; r.Name != ns.Name+"/runbooks/billing/refunds.md" || r.Title != "Runbooks: billing/refunds.md" ||
			r.MIMEType != "text/markdown" || r.Annotations.Priority != 0.5 || r.Annotations.Audience[0] != "assistant" {
			t.Errorf("got %+v", r)
		}
		templates, err := c.ListResourceTemplates(t.Context(), nil)
		harness.Check(t, err)
		if got := templates.ResourceTemplates; len(got) != 1 || got[0].URITemplate != ns.Expand("docs://NS/{team}/{page}") ||
			got[0].Description != "What to do.\n{team}: Who is on call." {
			t.Errorf("got %+v", got)
		}

		ns.ConfigMap("shop", "deploy.md", "no longer labelled")
		c.Hear(harness.ListChanged)
		if got := c.URIs(); !slices.Equal(got, uris[:1]) {
			t.Errorf("the list after list_changed is %q", got)
		}
		refused(t, c, uris[2], notFoundCode(era), "selector")
	})
}

func TestListsArePagedWithAStatelessCursor(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	var pairs, want []string
	for i := range 2500 {
		pairs = append(pairs, fmt.Sprintf("k%04d", i), "v")
		want = append(want, ns.Expand(fmt.Sprintf("many://NS/k%04d", i)))
	}
	ns.ConfigMap("many", pairs...)
	ns.Serve("many", "uri: 'many://NS/{key}', source: {configMap: {name: many, key: $(key)}}")
	want = append(want, ns.Serve("then", says("one://NS/x", "x")))

	harness.EachEra(t, func(t *testing.T, era string) {
		awaitURIs(t, o.Connect(t, era), want...)
		first, err := o.Connect(t, era).ListResources(t.Context(), nil)
		harness.Check(t, err)
		second, err := o.Connect(t, era).ListResources(t.Context(), &mcp.ListResourcesParams{Cursor: first.NextCursor})
		harness.Check(t, err)
		if len(first.Resources) != 1000 || second.Resources[0].URI != want[1000] {
			t.Errorf("a page of %d, then %s", len(first.Resources), second.Resources[0].URI)
		}
		if reply := o.Wire(era).Call(t, "resources/list", map[string]any{"cursor": "bm9uc2Vuc2U="}); reply.Error == nil || reply.Error.Code != -32602 {
			t.Errorf("a bad cursor gave %s", reply.Body)
		}
	})
}

// Some clients drop a modern result that lacks them, and none may share one between callers.
func TestModernResultsCarryPrivateCacheHints(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	uri := ns.Serve("a", says("a://NS/a", "a"))
	for method, params := range map[string]map[string]any{
		"resources/list": nil, "resources/templates/list": nil, "tools/list": nil, "resources/read": {"uri": uri},
	} {
		reply := o.Wire(harness.Modern).Call(t, method, params)
		if reply.Status != http.StatusOK {
			t.Errorf("%s gave %d", method, reply.Status)
		}
		contains(t, reply.Body, `"ttlMs":0`, `"cacheScope":"private"`)
	}
}

func TestCompletionFollowsWhatIsChosen(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	ns.Apply(runbooks)
	docs := ns.Serve("runbooks", runbookSpec)
	free := ns.Serve("free", says("free://NS/{env}/{id}/{any}", "x")+", parameters: [{name: env, enum: [prod, dev]}, {name: id, examples: ['7']}]")

	harness.EachEra(t, func(t *testing.T, era string) {
		c := o.Connect(t, era)
		for _, test := range []struct {
			template, name, typed string
			chosen                map[string]string
			want                  []string
		}{
			{docs, "team", "", nil, []string{"billing", "shop"}},
			{docs, "page", "", nil, []string{"Debug.md", "deploy.md", "refunds.md"}},
			{docs, "page", "de", map[string]string{"team": "shop"}, []string{"Debug.md", "deploy.md"}},
			{docs, "page", "", map[string]string{"team": "billing"}, []string{"refunds.md"}},
			{docs, "page", "", map[string]string{"team": "private"}, nil},
			{docs, "unknown", "", nil, nil},
			{free, "env", "", nil, []string{"dev", "prod"}},
			{free, "id", "", nil, []string{"7"}},
			{free, "any", "", nil, nil},
			{"nobody://{x}", "x", "", nil, nil},
		} {
			result, err := c.Complete(t.Context(), &mcp.CompleteParams{
				Ref: &mcp.CompleteReference{Type: "ref/resource", URI: test.template}, Context: &mcp.CompleteContext{Arguments: test.chosen},
				Argument: mcp.CompleteParamsArgument{Name: test.name, Value: test.typed},
			})
			harness.Check(t, err)
			if !slices.Equal(result.Completion.Values, test.want) {
				t.Errorf("%+v: got %q", test, result.Completion.Values)
			}
		}
	})
}
