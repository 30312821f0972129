package integration_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestARequestIsFollowedThroughTheLogsOfANamespace(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	const token = "k3Jx9vQz7LmN2pR8sT4w"
	ns.Secret("api", "token", token)
	edge, api, db := ns.Pod("edge", "team", "a"), ns.Pod("api", "team", "a"), ns.Pod("db")
	hidden, private := ns.Pod("hidden"), ns.Pod("private", "team", "a")
	at := func(second int) time.Time { return time.Now().Add(time.Duration(second-600) * time.Second) }
	edge.LogAt(at(1), "req-7 received\n")
	api.LogAt(at(2), "req-7 calling with "+token+"\n")
	db.LogAt(at(3), "ERROR req-7 deadlock\n")
	api.LogAt(at(4), "req-8 unrelated\n")
	edge.LogAt(at(500), "req-7 answered\n")
	hidden.Log("req-7 outside the selector")
	private.Log("req-7 under a suspended URI")
	ns.Declare("private", `uri: 'logs://NS/pod/private', suspend: true, source: {podLogs: {name: private}}`)
	ns.Await("private", "Suspended")
	ns.Serve("team", `uri: 'logs://NS/{kind}/{name}',
  source: {podLogs: {workload: {kind: $(kind), name: $(name), selector: {matchLabels: {team: a}}}, queries: Enabled}}`)
	ns.Serve("api-again", `source: {podLogs: {name: api}}`)
	ns.Serve("db", `source: {podLogs: {name: db}}`)
	c := o.Connect(t, harness.Modern)
	query := func(arguments args) string {
		t.Helper()
		arguments["namespace"] = ns.Name
		return succeeds(t, c, "query_logs", arguments)
	}

	found := query(args{"grep": "REQ-7"})
	var order []string
	for _, match := range regexp.MustCompile(`In (\w+)/\w+:\n\S+ (.*)`).FindAllStringSubmatch(found, -1) {
		order = append(order, match[1]+": "+match[2])
	}
	if fmt.Sprint(order) != "[edge: req-7 received api: req-7 calling with [REDACTED] db: ERROR req-7 deadlock edge: req-7 answered]" {
		t.Errorf("got %q from:\n%s", order, found)
	}
	contains(t, found, "Read 5 lines of 3 logs", "Found 4 records", "does not set podLogs.queries")
	lacks(t, found, "selector", "suspended")
	contains(t, query(args{"grep": token}), "No line matches")
	contains(t, query(args{"grep": "req-7", "until": "5m"}), "Found 3 records")
	contains(t, query(args{}), "errors first:\n", "[db/app] ERROR req-7 deadlock")
	contains(t, query(args{"workload": "Pod/api"}), "Read 2 lines of 1 log (api/app)")
	contains(t, query(args{"pod": "db"}), "Read 1 line of 1 log (db/app)")
	contains(t, o.Log(), `"uri":"logs://`+ns.Name+`/{kind}/{name}"`, `"query":"REQ-7"`)

	for want, arguments := range map[string]args{
		"namespace or uri is required":  {},
		"Did you mean api?":             {"namespace": ns.Name, "workload": "apii"},
		"The workloads are: api, edge.": {"namespace": ns.Name, "workload": "hidden"},
		"Did you mean edge?":            {"uri": ns.Expand("logs://NS/pod/egde")},
		"You may read those of: ":       {"namespace": "absent"},
	} {
		contains(t, refusal(t, c, "query_logs", arguments), want)
	}
	lacks(t, refusal(t, connectAsStranger(t, o, ns), "query_logs", args{"namespace": ns.Name}), "req-7", "edge")
}

func TestAQueryOfMoreLogsThanItsLimitSaysSo(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	for i := range 205 {
		ns.Pod(fmt.Sprint("worker-", i)).Log("ERROR the queue is full")
	}
	ns.Serve("logs", `uri: 'logs://NS/{name}', source: {podLogs: {name: $(name), queries: Enabled}}`)
	contains(t, succeeds(t, o.Connect(t, harness.Modern), "query_logs", args{"namespace": ns.Name}), "truncated to 200 of 205 containers", " x200 ")
}

func TestTheWorkloadOfALogQueryMayBeOneOfItsPods(t *testing.T) {
	o := harness.Start(t)
	for _, queries := range []string{"Enabled", "Disabled"} {
		ns := harness.NewNamespace(t)
		ns.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web}]}}}}`)
		pods, err := harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "web")
		harness.Check(t, err)
		for _, pod := range pods {
			pod.Container("app").Log("ready")
		}
		ns.Serve("logs", `uri: 'logs://NS/{kind}/{name}', source: {podLogs: {workload: {kind: $(kind), name: $(name)}, queries: `+queries+`}}`)
		c := o.Connect(t, harness.Modern)
		for workload, want := range map[string]string{"web": "of 2 logs", "deployment/web": "of 2 logs", pods[1].Name: "of 1 log (" + pods[1].Name} {
			contains(t, succeeds(t, c, "query_logs", args{"namespace": ns.Name, "workload": workload}), want)
		}
	}
}
