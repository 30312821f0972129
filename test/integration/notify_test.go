package integration_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// hearThenRead checks that the very read that follows a notification has the change.
func hearThenRead(t *testing.T, c *harness.Client, uri, want string) {
	t.Helper()
	c.Hear(uri)
	contains(t, c.Read(uri).Text, want)
}

// hearUntil reads only when told to, as a client would, until the text holds want.
func hearUntil(c *harness.Client, uri, want string) string {
	for {
		c.Hear(uri)
		if content, err := c.TryRead(uri); err == nil && strings.Contains(content.Text, want) {
			return content.Text
		}
	}
}

func TestASubscriberHearsOfWhatIsServedAndNothingElse(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t), harness.NewNamespace(t)
		ns.ConfigMap("app", "quiet", "password=first-one", "loud", "0")
		ns.Serve("app", "uri: 'config://NS/{key}', source: {configMap: {name: app, key: $(key)}}")
		quiet, loud := ns.Expand("config://NS/quiet"), ns.Expand("config://NS/loud")
		c, bystander := o.Connect(t, era), o.Connect(t, era)
		c.Watch(quiet, loud)
		o.AwaitMetric(t, "mcpres_subscriptions 2")

		// Another key changes, and so does a value that is redacted anyway.
		for i := range 3 {
			ns.ConfigMap("app", "quiet", fmt.Sprint("password=secret-", i), "loud", fmt.Sprint("edit ", i))
			hearThenRead(t, c, loud, fmt.Sprint("edit ", i))
		}
		if c.Heard(quiet) || c.Heard(harness.ListChanged) || bystander.Heard(loud) {
			t.Error("a notification went where nothing had changed")
		}

		harness.Check(t, c.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: loud}))
		o.AwaitMetric(t, "mcpres_subscriptions 1")
		ns.ConfigMap("app", "quiet", "changed", "loud", "unheard")
		hearThenRead(t, c, quiet, "changed")
		if c.Heard(loud) {
			t.Error("a notification came after unsubscribing")
		}
	})
}

func TestASubscriptionOutlivesItsSourceAndItsMcpResource(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t), harness.NewNamespace(t)
		uri := ns.Expand("config://NS/a")
		ns.Declare("app", "uri: 'config://NS/a', source: {configMap: {name: app, key: a}}")
		ns.Await("app", v1alpha1.ReasonSourceNotFound)
		c := o.Connect(t, era)
		awaitURIs(t, c, uri)
		c.Watch(uri)

		ns.ConfigMap("app", "a", "made", "b", "other key")
		hearThenRead(t, c, uri, "made")
		ns.Declare("app", "uri: 'config://NS/a', source: {configMap: {name: app, key: b}}")
		hearThenRead(t, c, uri, "other key")
		ns.Delete(&corev1.ConfigMap{}, "app")
		c.Hear(uri)
		refused(t, c, uri, notFoundCode(era), "Resource not found")

		ns.Withdraw("app")
		c.Hear(harness.ListChanged)
		awaitURIs(t, c)
		ns.Declare("again", says(uri, "back"))
		hearUntil(c, uri, "back")
	})
}

func TestASubscriberHearsOfARotation(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t), harness.NewNamespace(t)
		ns.Secret("db", "password", "the-old-value")
		uri, c := ns.Serve("db", "source: {secret: {name: db}}"), o.Connect(t, era)
		before := c.Read(uri).Meta["mcpres.dev/version"]
		c.Watch(uri)
		ns.Secret("db", "password", "the-new-value")
		c.Hear(uri)
		if after := c.Read(uri); after.Meta["mcpres.dev/version"] == before || strings.Contains(after.Text, "-value") {
			t.Errorf("after the rotation: %+v", after)
		}
	})
}

func TestASubscriberHearsOfLinesRestartsAndRollouts(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t), harness.NewNamespace(t)
		ns.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
			template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: none}]}}}}`)
		old, err := harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "web")
		harness.Check(t, err)
		app := old[0].Container("app")
		logs := ns.Serve("logs", "source: {podLogs: {workload: {kind: Deployment, name: web}}}")
		previous := ns.Serve("previous", "source: {podLogs: {workload: {kind: Deployment, name: web}, previous: true}}")
		c := o.Connect(t, era)
		c.Watch(logs, previous)

		app.Log("a new line")
		hearThenRead(t, c, logs, "a new line")

		harness.Check(t, app.Restart(t.Context()))
		app.Log("after the restart")
		lacks(t, hearUntil(c, logs, "after the restart"), "a new line")
		hearUntil(c, previous, "a new line")

		fresh, err := harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "web")
		harness.Check(t, err)
		harness.Check(t, old[0].Delete(t.Context()))
		fresh[0].Container("app").Log("after the rollout")
		hearUntil(c, logs, "after the rollout")

		harness.Check(t, c.Close())
		harness.Eventually(t, func() error {
			if open := fresh[0].Container("app").Follows(); open > 0 {
				return fmt.Errorf("%d follows are open with no subscriber", open)
			}
			return nil
		})
	})
}

func TestABurstLosesNoLastChange(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t, "--rate-limit=0"), harness.NewNamespace(t)
		var uris []string
		values := func(value string) (pairs []string) {
			uris = nil
			for i := range 300 { // three times what a queue of mcp-go holds
				pairs, uris = append(pairs, fmt.Sprint(i), value), append(uris, ns.Expand(fmt.Sprint("many://NS/", i)))
			}
			return pairs
		}
		ns.ConfigMap("many", values("old")...)
		ns.Serve("many", "uri: 'many://NS/{key}', source: {configMap: {name: many, key: $(key)}}")
		wire := o.Wire(era)
		wire.Initialize(t)
		stream := wire.Listen(t, uris...)
		ns.ConfigMap("many", values("new")...)
		for owed := slices.Clone(uris); len(owed) > 0; {
			heard := append(stream.Until(t, owed[0]), owed[0])
			owed = slices.DeleteFunc(owed, func(uri string) bool { return slices.Contains(heard, uri) })
		}
	})
}

func TestAListenIsAcknowledgedFirstWithWhatWasGranted(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	uri := ns.Serve("a", says("a://NS/a", "a"))
	stream := o.Wire(harness.Modern).Listen(t, "nobody://x", uri, "not a URI")
	if stream.Method != "notifications/subscriptions/acknowledged" {
		t.Fatalf("the first message is %q", stream.Method)
	}
	contains(t, string(stream.Params), `"resourceSubscriptions":["`+uri+`"]`)

	legacy := o.Wire(harness.Legacy)
	legacy.Initialize(t)
	if reply := legacy.Listen(t, "nobody://x"); reply.Error == nil || reply.Error.Code != -32002 {
		t.Errorf("subscribing to nothing gave %s", reply.Body)
	}
}
