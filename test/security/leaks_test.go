package security_test

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// outputs is all that mcpres gave out, by kind.
type outputs map[string][]string

func (o outputs) add(kind string, reply *harness.Reply) *harness.Reply {
	if reply.Error != nil {
		kind = "errors"
	}
	o[kind] = append(o[kind], fmt.Sprint(reply.Header), reply.Body)
	return reply
}

// A new kind of source gets a planter, and a new kind of output a place here. It runs alone, since its
// operator leads.
func TestNoCanaryGetsOut(t *testing.T) {
	p := &plot{Namespace: harness.NewNamespace(t), canaries: newCanaries(), t: t, volume: t.TempDir(), changes: map[string]func(){}}
	p.control = p.plant("the control")
	for _, plant := range planters {
		plant(p)
	}
	i := newIssuer(t)
	p.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: lease}, rules: [{apiGroups: [coordination.k8s.io, mcpres.dev], resources: [leases, mcphistories], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: lease},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lease}, subjects: [{kind: ServiceAccount, namespace: mcpres-system, name: mcpres}]}`)
	s := &site{Namespace: p.Namespace, client: newClient(t, &http.Transport{}), Operator: harness.Start(t, i.flags(append(p.flags,
		"--namespaces="+p.Name, "--volume=*/files="+p.volume, "--egress=*=127.0.0.1", "--rate-limit=0", "--log-level=debug",
		// The lease's name takes the control into the log and the metrics.
		"--leader-elect", "--leader-election-id="+p.control, "--leader-election-namespace="+p.Name,
	)...)...)}
	s.grant(t, "alice", "User", "oidc:alice")
	for _, probe := range p.probes {
		p.Await(probe.name, probe.reason)
	}

	out := outputs{}
	wires := []*harness.Wire{
		s.connect(t, harness.Modern, p.token("a caller's token", s.reader(t, "reader").token)),
		s.connect(t, harness.Legacy, p.token("a caller's OIDC token", i.token(t, nil))),
	}
	out.readAll(t, p, wires)
	out.listen(t, p, wires)
	out.diagnose(t, p, wires[0])
	out.queryMetrics(t, p, wires[0])
	out.readAll(t, p, wires)
	for _, w := range wires {
		out.browse(t, p, w)
		out.guess(t, p, w)
	}
	out.misuseTokens(t, p, s, i)
	out.inspect(t, p, s)

	for _, kind := range []string{
		"reads", "errors", "resources/list", "resources/templates/list", "completions", "notifications", "list_resources", "read_resource",
		"search_resources", "wait_for_change", "find_problems", "list_changes", "query_logs", "query_metrics", "stored history", "status", "Events", "log", "audit", "metrics",
	} {
		slices.Sort(out[kind])
		found := p.find(strings.Join(slices.Compact(out[kind]), "\n"))
		if found["the control"] == "" {
			t.Errorf("%s: the control is missing, so a leak might be missed too", kind)
		}
		delete(found, "the control")
		if kind == "stored history" {
			// No rule hides these, and changes covers every ConfigMap.
			delete(found, "another key")
			delete(found, "content over maxSize")
		}
		for where, around := range found {
			t.Errorf("%s: %s got out: %q", kind, where, around)
		}
		delete(out, kind)
	}
	if len(out) > 0 {
		t.Errorf("%v were not searched", slices.Collect(maps.Keys(out)))
	}
}

func (o outputs) readAll(t *testing.T, p *plot, wires []*harness.Wire) {
	for _, w := range wires {
		for _, probe := range p.probes {
			harness.Eventually(t, func() error {
				// The URI is left out, since it holds the control too.
				body := strings.ReplaceAll(o.add("reads", read(t, w, probe.uri)).Body, probe.uri, "")
				return unless(strings.Contains(body, probe.want), fmt.Sprintf("%s lacks %q: %.2000s", probe.name, probe.want, body))
			})
			o.add("read_resource", tool(t, w, "read_resource", object{"uri": probe.uri}))
			o.add("wait_for_change", tool(t, w, "wait_for_change", object{"uri": probe.uri, "version": "older", "timeout_seconds": 0}))
		}
	}
}

// listen makes the plot's changes, and waits until each era has heard of them.
func (o outputs) listen(t *testing.T, p *plot, wires []*harness.Wire) {
	for uri, change := range p.changes {
		var streams []*harness.Reply
		for _, w := range wires {
			streams = append(streams, served(t, w.Listen(t, uri)))
		}
		change()
		for _, stream := range streams {
			harness.Eventually(t, func() error {
				for len(stream.Events) > 0 {
					message := <-stream.Events
					if o["notifications"] = append(o["notifications"], string(stream.Params), string(message.Params)); message.Topic() == uri {
						return nil
					}
				}
				return fmt.Errorf("no notification for %s", uri)
			})
			stream.Close()
		}
	}
}

// browse lists and completes, and reads what is listed.
func (o outputs) browse(t *testing.T, p *plot, w *harness.Wire) {
	o.add("list_resources", served(t, tool(t, w, "list_resources", object{})))
	o.add("resources/templates/list", served(t, w.Call(t, "resources/templates/list", nil)))
	o.add("completions", served(t, w.Call(t, "completion/complete", object{
		"ref": object{"type": "ref/resource", "uri": p.Expand("canary://NS/" + p.control + "/secrets/{name}")}, "argument": object{"name": "name", "value": ""},
	})))
	list := o.add("resources/list", served(t, w.Call(t, "resources/list", nil)))
	for _, listed := range decode[struct{ Resources []struct{ URI string } }](t, list.Result).Resources {
		o.add("reads", read(t, w, listed.URI))
	}
}

var noMatch = regexp.MustCompile(`(?:"|\\n)0 matching lines`)

// guess asks for the start of each canary, too short to count as a leak if it is echoed. Only the
// control may be confirmed.
func (o outputs) guess(t *testing.T, p *plot, w *harness.Wire) {
	var guesses []string
	for _, value := range p.values {
		if value != p.control {
			guesses = append(guesses, value[:window-1])
		}
	}
	for _, guess := range guesses {
		if body := o.add("search_resources", tool(t, w, "search_resources", object{"query": guess})).Body; !noMatch.MatchString(body) {
			t.Errorf("a search confirms a guess: %s", body)
		}
	}
	awaitReply(t, func() *harness.Reply {
		return o.add("search_resources", tool(t, w, "search_resources", object{"query": p.control[:window-1]}))
	}, "/key:1: note: "+p.control)
	o.add("search_resources", tool(t, w, "search_resources", object{"query": "REDACTED"}))

	for _, probe := range p.probes {
		if probe.want != p.control || probe.reason != v1alpha1.ReasonServing {
			continue
		}
		grep := func(pattern string) bool {
			reply := o.add("read_resource", tool(t, w, "read_resource", object{"uri": probe.uri, "grep": pattern}))
			return !strings.Contains(reply.Body, "No line matches")
		}
		for some := range slices.Chunk(guesses, 80) {
			if grep(strings.Join(some, "|")) {
				t.Errorf("grep confirms a guess in %s", probe.name)
			}
		}
		if !grep(p.control[:window-1]) {
			t.Errorf("grep does not confirm the control in %s", probe.name)
		}
	}
}

// misuseTokens sends tokens that are refused, and good ones in the wrong place.
func (o outputs) misuseTokens(t *testing.T, p *plot, s *site, i *issuer) {
	forAPIServer, err := harness.Cluster.Token(t.Context(), s.Name, "reader")
	harness.Check(t, err)
	for _, token := range []string{
		p.plant("an opaque token"), p.token("a token for the API server", forAPIServer),
		p.token("an OIDC token for another audience", i.token(t, object{"aud": "other"})), p.token("a forged token", newKey(t).sign(i.claims(t, nil))),
	} {
		w := s.as(harness.Modern, token)
		w.URL += "?access_token=" + token
		refused(t, o.add("errors", read(t, w, p.probes[0].uri)), http.StatusUnauthorized, "invalid")
	}
	// The replies are left out, since they may give a caller's own text back.
	stray := p.token("a token in the wrong place", s.account(t, "stray").token)
	w := s.as(harness.Legacy, stray)
	read(t, w, "canary://"+s.Name+"/"+stray)
	w.Call(t, stray, nil)
	tool(t, w, stray, object{})
	w.Do(t, http.MethodPost, nil, []byte(stray))
	for _, header := range []string{"Origin", "Mcp-Session-Id", "Mcp-Protocol-Version"} {
		w.Do(t, http.MethodGet, http.Header{header: {stray}}, nil)
	}
}

// inspect gathers what does not go to callers.
func (o outputs) inspect(t *testing.T, p *plot, s *site) {
	var resources v1alpha1.McpResourceList
	harness.Check(t, harness.Cluster.Client.List(t.Context(), &resources, client.InNamespace(p.Name)))
	kinds := map[v1alpha1.SourceType]bool{}
	for _, resource := range resources.Items {
		o["status"], kinds[resource.Status.SourceType] = append(o["status"], toJSON(t, resource.Status)), true
	}
	if len(kinds) != reflect.TypeFor[v1alpha1.Source]().NumField() {
		t.Errorf("only %v have canaries", kinds)
	}
	harness.Eventually(t, func() error {
		var events corev1.EventList
		harness.Check(t, harness.Cluster.Client.List(t.Context(), &events, client.InNamespace(p.Name), client.MatchingFields{"involvedObject.kind": "McpResource"}))
		told := map[string]bool{}
		for _, event := range events.Items {
			o["Events"], told[event.InvolvedObject.Name+" "+event.Reason] = append(o["Events"], toJSON(t, event)), true
		}
		return unless(!slices.ContainsFunc(p.probes, func(probe probe) bool { return !told[probe.name+" "+probe.reason] }), "some Events are yet to come")
	})
	o["metrics"], o["stored history"] = []string{s.Metrics(t)}, storedHistory(t, p.Name)
	s.Stop()
	for line := range strings.Lines(s.Log()) {
		kind := "log"
		if strings.Contains(line, `"msg":"audit"`) {
			// Without the time, most lines are the same and are searched once.
			_, line, _ = strings.Cut(line, ",")
			kind = "audit"
		}
		o[kind] = append(o[kind], line)
	}
}
