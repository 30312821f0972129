package integration_test

import (
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func says(uri, text string) string {
	return "uri: '" + uri + "', source: {inline: {text: '" + text + "'}}"
}

func TestTheOlderClaimHoldsASharedURIUntilItGoes(t *testing.T) {
	o, a, b := harness.Start(t), harness.NewNamespace(t), harness.NewNamespace(t)
	c := o.Connect(t, harness.Modern)
	b.Serve("moved", says("team://elsewhere", "moved"))
	a.Serve("first", says("team://{name}", "first"))

	// Neither a better fit nor an older object takes it from another namespace.
	b.Declare("fixed", says("team://x", "fixed"))
	lacks(t, b.Await("fixed", v1alpha1.ReasonURIConflict).Status.Conditions[0].Message, "first")
	b.Declare("moved", says("team://{other}", "moved"))
	b.Await("moved", v1alpha1.ReasonURIConflict)
	c.AwaitText("team://x", "first")

	// Nor does a suspension or an edit that keeps the URI give it up.
	a.Declare("first", says("team://{name}", "first")+", suspend: true")
	a.Await("first", v1alpha1.ReasonSuspended)
	refused(t, c, "team://x", notFoundCode(harness.Modern), "Resource not found")
	a.Serve("first", says("team://{name}", "edited"))
	c.AwaitText("team://x", "edited")

	c.Watch("team://x")
	a.Withdraw("first")
	c.Hear("team://x")
	c.AwaitText("team://x", "fixed")
	c.AwaitText("team://y", "moved")
	b.Await("fixed", v1alpha1.ReasonServing)
	b.Await("moved", v1alpha1.ReasonServing)
}

func TestANamespaceOwnsItsOwnHost(t *testing.T) {
	o, squatter, owner := harness.Start(t), harness.NewNamespace(t), harness.NewNamespace(t)
	c, uri := o.Connect(t, harness.Legacy), owner.Expand("config://NS/settings")
	squatter.Serve("early", says(uri, "squatter"))
	owner.Serve("own", says("config://NS/{key}", "owner"))
	squatter.Await("early", v1alpha1.ReasonURIConflict)
	c.AwaitText(uri, "owner")
}

func TestTheBestFitWinsWithinANamespaceAndNothingFallsThrough(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	ns.Serve("wide", says("docs://NS/{+path}", "wide"))
	ns.Serve("narrow", says("docs://NS/api/{page}", "narrow")+", parameters: [{name: page, enum: [a, all]}]")
	ns.Serve("fixed", says("docs://NS/api/all", "fixed"))
	c := o.Connect(t, harness.Modern)
	for uri, want := range map[string]string{"docs://NS/api/all": "fixed", "docs://NS/api/a": "narrow", "docs://NS/api/a/b": "wide"} {
		if got := c.Read(ns.Expand(uri)).Text; got != want {
			t.Errorf("%s is served by %s, want %s", uri, got, want)
		}
	}
	refused(t, c, ns.Expand("docs://NS/api/b"), notFoundCode(harness.Modern), "must be one of")
	awaitURIs(t, c, ns.Expand("docs://NS/api/all"), ns.Expand("docs://NS/api/a"))
}
