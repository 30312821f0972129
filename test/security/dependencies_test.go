package security_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestADependencyIsFollowedOnlyWhereTheCallerMayRead(t *testing.T) {
	t.Parallel()
	payments := &site{Namespace: harness.NewNamespace(t)}
	shop := start(t, "--namespaces="+payments.Name)
	payments.Apply(`
{apiVersion: v1, kind: Service, metadata: {name: ledger}, spec: {selector: {app: books}, ports: [{port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: books}, spec: {replicas: 0, selector: {matchLabels: {app: books}},
  template: {metadata: {labels: {app: books}}, spec: {containers: [{name: app, image: app}]}}}}`)
	for _, s := range []*site{shop, payments} {
		s.Declare("problems", "uri: 'problems://NS', source: {problems: {}}")
		s.Declare("symptoms", "uri: 'symptoms://NS', source: {symptoms: {}}")
	}
	// The two pods differ only in whether the namespace that they call exists.
	const absent = "no-such-namespace"
	for pod, namespace := range map[string]string{"caller-a": payments.Name, "caller-b": absent} {
		app := shop.Pod(pod)
		for range 10 {
			app.Log(fmt.Sprintf(`level=error status=502 error="Get http://ledger.%s: connection refused"`, namespace))
		}
	}
	inside, partly, both := shop.reader(t, "inside"), shop.reader(t, "partly"), shop.reader(t, "both")
	payments.grant(t, "partly", "User", partly.user, "problems")
	payments.grant(t, "both", "User", both.user)
	find := func(a account, arguments object) *harness.Reply {
		return shop.as(harness.Modern, a.token).Call(t, "tools/call", object{
			"name": "find_problems", "arguments": arguments, "_meta": object{"mcpres.dev/structured": true},
		})
	}
	inShop := object{"namespace": shop.Name}
	awaitReply(t, func() *harness.Reply { return find(both, inShop) }, "Service ledger has no ready endpoints (Deployment books is scaled to zero)")
	awaitReply(t, func() *harness.Reply { return find(both, inShop) }, absent)

	entry := regexp.MustCompile(`Critical: Pod caller-[ab] .*?\\n(  .*?\\n)*`)
	varying := regexp.MustCompile(`caller-[ab]|` + payments.Name + `|` + absent + `|\d+:\d+:\d+Z`)
	for _, reply := range []*harness.Reply{find(inside, inShop), find(inside, object{}), find(partly, inShop)} {
		entries := entry.FindAllString(served(t, reply).Body, -1)
		if len(entries) != 2 || varying.ReplaceAllString(entries[0], "") != varying.ReplaceAllString(entries[1], "") || !strings.Contains(entries[0], "not checked") {
			t.Errorf("a namespace that exists and one that does not must read alike:\n%s", strings.Join(entries, "\n"))
		}
		for _, secret := range []string{"books", "ready endpoints", "symptoms://" + payments.Name} {
			if strings.Contains(reply.Body, secret) {
				t.Errorf("%q is in %s", secret, reply.Body)
			}
		}
	}
	for _, line := range shop.audit(t) {
		if line.URI == "symptoms://"+payments.Name && line.Caller != both.user {
			t.Errorf("the other namespace was asked: %+v", line)
		}
	}
}
