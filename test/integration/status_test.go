package integration_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestEachFaultIsAConditionThatNamesItsCause(t *testing.T) {
	ns, other, unserved := harness.NewNamespace(t), harness.NewNamespace(t), harness.NewNamespace(t)
	o := harness.Start(t, "--namespaces="+ns.Name+", "+other.Name, "--shared-uri-namespaces="+ns.Name)
	ns.ConfigMap("app", "a", "fine")
	ns.Pod("web")
	good := ns.Serve("good", "source: {configMap: {name: app, key: a}}")

	const accepted, resolved, text = v1alpha1.ConditionAccepted, v1alpha1.ConditionResolvedRefs, ", source: {inline: {text: x}}"
	for i, test := range []struct {
		in                         harness.Namespace
		spec                       string
		condition, reason, message string
	}{
		{ns, "uri: 'a://{x}/{x}'" + text, accepted, v1alpha1.ReasonInvalidURI, "x stands twice"},
		{ns, "uri: 'a://{x}{y}'" + text, accepted, v1alpha1.ReasonInvalidURI, "nothing separates"},
		{ns, "uri: 'a://b:c/d'" + text, accepted, v1alpha1.ReasonInvalidURI, "port number"},
		{ns, "uri: 'a://b/50%'" + text, accepted, v1alpha1.ReasonInvalidURI, "%25"},
		{ns, "source: {configMap: {name: app, key: $(page)}}", accepted, v1alpha1.ReasonInvalidParameter, `configMap.key: "page"`},
		{ns, "uri: 'b://{x}', parameters: [{name: x, enum: [a/b]}]" + text, accepted, v1alpha1.ReasonInvalidParameter, "spec.parameters[0]"},
		{ns, "source: {secret: {name: a, selector: {matchExpressions: [{key: a, operator: In}]}}}", accepted, v1alpha1.ReasonInvalidParameter, "secret.selector"},
		{ns, "uri: 'c://{x}', parameters: [{name: x, pattern: 'a)|(b'}]" + text, accepted, v1alpha1.ReasonInvalidPattern, "spec.parameters[0].pattern"},
		{ns, "redact: {patterns: ['(']}" + text, accepted, v1alpha1.ReasonInvalidPattern, "spec.redact"},
		{ns, "source: {podLogs: {name: web, include: '['}}", accepted, v1alpha1.ReasonInvalidPattern, "include"},
		{ns, "suspend: true" + text, accepted, v1alpha1.ReasonSuspended, "spec.suspend"},
		{unserved, "title: x" + text, accepted, v1alpha1.ReasonNamespaceNotServed, "--namespaces"},
		{ns, "uri: 'd://N" + other.Name[1:] + "/x'" + text, accepted, v1alpha1.ReasonURINotOwned, "belong to namespace " + other.Name},
		{other, "uri: 'system://clock'" + text, accepted, v1alpha1.ReasonURINotOwned, "--shared-uri-namespaces"},
		{ns, "uri: '" + good + "/'" + text, accepted, v1alpha1.ReasonURIConflict, "McpResource good already serves"},
		{ns, "source: {configMap: {name: nowhere}}", resolved, v1alpha1.ReasonSourceNotFound, `ConfigMap "nowhere"`},
		{ns, "source: {secret: {name: nowhere}}", resolved, v1alpha1.ReasonSourceNotFound, `Secret "nowhere"`},
		{ns, "source: {configMap: {name: app, key: b}}", resolved, v1alpha1.ReasonKeyNotFound, `no key "b"`},
		{ns, "source: {podLogs: {selector: {matchLabels: {app: none}}}}", resolved, v1alpha1.ReasonNoMatchingPods, "app=none"},
		{ns, "source: {podLogs: {name: web, container: side}}", resolved, v1alpha1.ReasonSourceNotFound, "side"},
		{ns, "source: {object: {apiVersion: v1, resource: resourcequotas, name: a}}", resolved, v1alpha1.ReasonForbidden, "rbac.extraRules"},
		{ns, "source: {file: {volume: docs, path: a}}", resolved, v1alpha1.ReasonVolumeNotPermitted, "volumes"},
	} {
		name := fmt.Sprint("bad-", i)
		test.in.Declare(name, test.spec)
		conditions := test.in.Await(name, test.reason).Status.Conditions
		stalled := strings.HasPrefix(test.reason, "Invalid") || test.reason == v1alpha1.ReasonURINotOwned
		if meta.RemoveStatusCondition(&conditions, v1alpha1.ConditionStalled) != stalled {
			t.Errorf("%s: Stalled should be %t", test.spec, stalled)
		}
		if got := meta.FindStatusCondition(conditions, test.condition); len(conditions) != 3 || got.Status != "False" || got.Reason != test.reason {
			t.Errorf("%s: got %v", test.spec, conditions)
		} else {
			contains(t, got.Message, test.message)
		}
	}
	if got := o.Connect(t, harness.Modern).Read(good).Text; got != "fine" {
		t.Errorf("the good resource reads %q", got)
	}
	o.AwaitMetric(t, `mcpres_resources{reason="InvalidURI"} 4`)
}

func TestStatusAndEventsFollowTheSourceAndAreWrittenOnlyOnChange(t *testing.T) {
	proxy, err := harness.Cluster.NewProxy(t.Context(), harness.OperatorConfig)
	harness.Check(t, err)
	t.Cleanup(proxy.Close)
	o, ns := harness.StartAs(t, proxy.Config), harness.NewNamespace(t)
	c := o.Connect(t, harness.Modern)

	ns.Declare("settings", "source: {configMap: {name: app, key: a}}")
	first := ns.Await("settings", v1alpha1.ReasonSourceNotFound).Status
	ns.ConfigMap("app", "a", "1")
	ready := ns.Await("settings", v1alpha1.ReasonServing)
	if !ready.Status.ClaimedAt.Equal(first.ClaimedAt) || first.ClaimedAt == nil || first.URI != ns.Expand("mcp://NS/settings") {
		t.Errorf("the status went from %+v to %+v", first, ready.Status)
	}
	table, err := harness.Cluster.Kubectl(t.Context(), "get", "mcpr", "-n", ns.Name)
	harness.Check(t, err)
	contains(t, strings.Join(strings.Fields(table), " "), "NAME URI SOURCE READY REASON AGE settings "+first.URI+" configMap True Serving")

	harness.Eventually(t, func() error {
		var events eventsv1.EventList
		harness.Check(t, harness.Cluster.Client.List(t.Context(), &events, client.InNamespace(ns.Name)))
		seen := map[string]string{}
		for _, event := range events.Items {
			seen[event.Reason] = event.Type
		}
		if seen[v1alpha1.ReasonSourceNotFound] != "Warning" || seen[v1alpha1.ReasonServing] != "Normal" {
			return fmt.Errorf("the Events are %v", seen)
		}
		return nil
	})

	// Neither new content nor a new operator is a reason to write.
	writes := func() int {
		return proxy.Count(func(r localcluster.Request) bool {
			return r.Method == http.MethodPatch && strings.HasSuffix(r.Path, "/settings/status")
		})
	}
	before := writes()
	ns.ConfigMap("app", "a", "2")
	c.AwaitText(first.URI, "2")
	harness.Check(t, c.Close())
	o.Stop()
	harness.StartAs(t, proxy.Config).Connect(t, harness.Modern).AwaitText(first.URI, "2")
	ns.Serve("later", "source: {configMap: {name: app, key: a}}")
	if after := writes(); after != before {
		t.Errorf("the status was written %d more times", after-before)
	}
}

func TestAnIncompleteListSaysSoInTheStatus(t *testing.T) {
	ns, dir := harness.NewNamespace(t), t.TempDir()
	deep := strings.Repeat("d/", volume.MaxDepth)
	harness.Check(t, os.MkdirAll(filepath.Join(dir, deep), 0o700))
	for _, name := range []string{"top", deep + "bottom"} {
		harness.Check(t, os.WriteFile(filepath.Join(dir, name), []byte("here"), 0o600))
	}
	c := harness.Start(t, "--volume="+ns.Name+"/docs="+dir).Connect(t, harness.Modern)

	ns.Declare("files", "uri: 'docs://NS/{+path}', source: {file: {volume: docs, path: $(path)}}")
	ready := meta.FindStatusCondition(ns.Await("files", v1alpha1.ReasonServing).Status.Conditions, v1alpha1.ConditionReady)
	contains(t, ready.Message, "too many instances to list them all")
	awaitURIs(t, c, ns.Expand("docs://NS/top"))
	c.AwaitText(ns.Expand("docs://NS/"+deep+"bottom"), "here")
}
