package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/testing/localcluster/prometheus"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// service runs a Deployment behind a Service, with this env, and writes lines to its log.
func service(t *testing.T, ns harness.Namespace, name, env string, lines ...string) (pod string) {
	t.Helper()
	ns.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: shop, env: [%[2]s]}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {selector: {app: %[1]s}, ports: [{port: 80}]}}`, name, env))
	pods, err := harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, name)
	harness.Check(t, err)
	for range 20 {
		pods[0].Container("main").Log(lines...)
	}
	return pods[0].Name
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if i := strings.Index(text, part); i >= 0 {
			t.Errorf("%q is in: %.300s", part, text[max(i-100, 0):])
		}
	}
}

func TestAReportHoldsOnlyWhatItsAuthorMayRead(t *testing.T) {
	const canary, failure = "tangerine-Harbor-4821", "level=ERROR msg=request status=500 err="
	metrics, err := prometheus.Start(t.Context(), "")
	harness.Check(t, err)
	defer func() { _ = metrics.Stop() }()
	o := harness.Install(t, "--prometheus-url="+metrics.URL)
	own, other := harness.NewNamespace(t), harness.NewNamespace(t)
	own.Secret("logins", "PASSWORD", canary)
	for ns, pod := range map[string]string{
		own.Name: service(t, own, "cart", `{name: PASSWORD, valueFrom: {secretKeyRef: {name: logins, key: PASSWORD}}},
  {name: API_URL, value: "http://api.`+other.Name+`.svc"}, {name: HOOK_URL, value: "https://`+canary+`.example.com"}`,
			failure+`"<b>`+"\u202e"+`call http://api.`+other.Name+`.svc as `+canary+` failed"`),
		other.Name: service(t, other, "theirs-ledger", `{name: DB_URL, value: "http://theirs-db"}`, failure+"theirs-error"),
	} {
		harness.Check(t, metrics.Write(t.Context(), time.Now().Add(10*time.Minute), 2*time.Hour, prometheus.Series{
			Metric: fmt.Sprintf(`http_requests_total{namespace=%q,pod=%q,code="500"}`, ns, pod), Value: prometheus.Counter(0, 100*time.Minute, 42),
		}))
	}
	service(t, own, "edge", `{name: CART_URL, value: "http://cart"}`, failure+`"GET http://cart: 500"`)
	other.Apply(`{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {selector: {app: theirs-ledger}, ports: [{port: 80}]}}`)
	succeeds(t, "expose", "namespace/"+own.Name)
	succeeds(t, "expose", "namespace/"+other.Name)

	// awaitPage waits for the history and for the caller's binding.
	awaitPage := func(args ...string) (page string) {
		edits := 0
		harness.Eventually(t, func() error {
			edits++
			own.ConfigMap("settings", "dsn", fmt.Sprint("user ", canary, " ", edits))
			other.ConfigMap("theirs-settings", "edits", fmt.Sprint(edits))
			var advice string
			if page, advice, _ = outcome(t, append([]string{"report"}, args...)...); !strings.Contains(page, "ConfigMap settings") || !strings.Contains(page, "42/s") {
				return fmt.Errorf("no change or no plot: %s%s", advice, page)
			}
			return nil
		})
		lacks(t, strings.ToLower(page), strings.ToLower(canary), "<b>\\u202e", "\u202e")
		contains(t, page, "[REDACTED]", "&lt;b&gt;", `class="edge failing`, `id="namespaces"`)
		return page
	}
	contains(t, awaitPage("-A"), "theirs-error", "theirs-db", other.Name+"/api → "+other.Name+"/theirs-ledger <b")

	_, user := person(t, own)
	_, err = harness.Cluster.Kubectl(t.Context(), "create", "rolebinding", "dev", "-n", own.Name, "--clusterrole", "mcpres-reader", "--user", user)
	harness.Check(t, err)
	asTeam := []string{"--service-account", own.Name + "/dev"}
	lacks(t, awaitPage(append(asTeam, "-A")...), "theirs-")
	page := awaitPage(append(asTeam, "-n", own.Name+","+other.Name)...)
	lacks(t, page, "theirs-")
	contains(t, page, "Could not read: problems in namespace &#34;"+other.Name, "with gaps")
	if !regexp.MustCompile(`(?m)^.*` + user + `.*symptoms://` + own.Name).MatchString(o.Log()) {
		t.Error("the team's read of the symptoms was not audited")
	}

	page, advice, code := outcome(t, append(asTeam, "report", "-n", other.Name)...)
	lacks(t, page, "theirs-")
	contains(t, page+advice+fmt.Sprint("exit ", code), "<h1>No namespace was checked</h1>", "mcpres expose namespace/"+other.Name, "exit 1")

	token := file(t, harness.ClientToken)
	contains(t, awaitPage("-n", own.Name, "--clusters", "a="+o.URL+",b="+o.URL, "--token-file", "a="+token, "--token-file", "b="+token),
		"a/"+own.Name+"/edge → a/"+own.Name+"/cart", "b/"+own.Name+"/edge → b/"+own.Name+"/cart")

	path := filepath.Join(t.TempDir(), "incident.html")
	equal(t, succeeds(t, "report", "--local", "-n", own.Name, "-o", path), "")
	contains(t, fails(t, "report", "-n", own.Name, "-o", path, "--since", "soon"), "since")
	written, err := os.ReadFile(path)
	harness.Check(t, err)
	contains(t, string(written), "<li>edge → cart <b")
	lacks(t, string(written), canary, "theirs-", `id="namespaces"`)
	contains(t, fails(t, "report", "-o", "json"), "-o names the file")
	contains(t, succeeds(t, "__complete", "rep")+succeeds(t, "__complete", "report", "-o", "")+succeeds(t, "__complete", "report", "-n", ""), "report\t", "html\n", own.Name+"\n")
}

func TestWatchAndWaitSayWhichProblemsBeganOrEnded(t *testing.T) {
	harness.Install(t)
	ns := harness.NewNamespace(t)
	uri := ns.Serve("problems", `source: {problems: {}}`)
	text, data, bridge := start(t, "watch", uri), start(t, "watch", uri, "-o", "json"), start(t, "connect")
	text.stdout.await(t, "No problems.")
	data.stdout.await(t, `"time": "`)
	crashingPod(t, ns, "fraud")
	text.stdout.await(t, "Critical: Pod fraud")

	// The progress says that the wait has begun.
	fmt.Fprintf(bridge.stdin, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"wait_for_change","arguments":{"uri":%q,"timeout_seconds":300},"_meta":{"progressToken":1,`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`+"\n", uri)
	bridge.stdout.await(t, "notifications/progress")
	ns.Delete(&corev1.Pod{}, "fraud")
	bridge.stdout.await(t, `\nEnded. Was Critical: Pod fraud`)
	text.stdout.await(t, "Now listed: 0 problems.\n")
	if !regexp.MustCompile(`(?s)\n[-\dT:]+Z:\nBegan. \w+: Pod fraud.*\n[-\dT:]+Z:\nEnded. Was Critical: Pod fraud`).MatchString(text.stdout.String()) {
		t.Errorf("got:\n%s", &text.stdout)
	}
}
