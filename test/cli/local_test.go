package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// viewerRole is Kubernetes' role view, less NetworkPolicies: it reads no Secret and no McpResource.
const viewerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: viewer}
rules:
  - {apiGroups: [apps, batch, autoscaling, policy], resources: ["*"], verbs: [get, list, watch]}
  - apiGroups: ["", networking.k8s.io]
    resources: [pods, pods/log, services, events, configmaps, persistentvolumeclaims, resourcequotas, limitranges, serviceaccounts, ingresses]
    verbs: [get, list, watch]
`

// viewer returns the flags for --local as someone with that role in one namespace, and the proxy through
// which they reach the API server.
func viewer(t *testing.T, ns harness.Namespace) (flags []string, proxy *localcluster.Proxy) {
	t.Helper()
	ns.Apply(viewerRole)
	config, err := harness.Cluster.ServiceAccountConfig(t.Context(), ns.Name, "viewer")
	harness.Check(t, err)
	grant(t, "system:serviceaccount:"+ns.Name+":viewer", authorizationv1.ResourceAttributes{Namespace: ns.Name, Verb: "list", Resource: "pods"},
		fmt.Sprintf("create rolebinding viewer -n %s --role viewer --serviceaccount %[1]s:viewer", ns.Name))
	proxy, err = harness.Cluster.NewProxy(t.Context(), config)
	harness.Check(t, err)
	t.Cleanup(proxy.Close)
	kubeconfig, err := harness.Cluster.WriteKubeconfig(proxy.Config, ns.Name)
	harness.Check(t, err)
	return []string{"--local", "--kubeconfig", kubeconfig}, proxy
}

func with(flags []string, args ...string) []string { return append(args, flags...) }

func holdsNone(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%.2000s", part, text)
		}
	}
}

func TestLocalAnswersAsTheOperatorDoes(t *testing.T) {
	operator := harness.Start(t).Connect(t, harness.Modern)
	ns := harness.NewNamespace(t)
	runTeam(t, ns, "apples")
	succeeds(t, "expose", "namespace/"+ns.Name)
	local := []string{"--local", "-n", ns.Name}

	for uri, want := range map[string]string{
		"problems://NS": "CrashLoopBackOff", "logs://NS/deployment/apples": "refused with [REDACTED]", "object://NS/deployment/apples": "WORKERS",
		"configmap://NS/apples/COLOUR": "apples-blue", "secret://NS/apples": "WORD",
	} {
		got := succeeds(t, with(local, "read", ns.Expand(uri))...)
		contains(t, got, want)
		equal(t, got, operator.Read(ns.Expand(uri)).Text)
	}
	listed := strings.Fields(succeeds(t, with(local, "list", "-o", "name")...))
	harness.Eventually(t, func() error {
		if want := operator.URIs(); strings.Join(listed, " ") != strings.Join(want, " ") {
			return fmt.Errorf("--local lists %q, and the operator %q", listed, want)
		}
		return nil
	})

	runTeam(t, ns, "pears")
	narrowed := succeeds(t, with(local, "list", "-l", "team=pears", "--without", "logs")...)
	contains(t, narrowed, "/deployment/pears")
	holdsNone(t, narrowed, "apples", "logs://")
}

func TestLocalWritesNothingAndNeedsNoInstall(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	runTeam(t, ns, "apples")
	flags, proxy := viewer(t, ns)

	problems := succeeds(t, with(flags, "read", ns.Expand("problems://NS"))...)
	contains(t, problems, "Deployment apples", "CrashLoopBackOff", "Could not read: Helm releases, NetworkPolicies, Secrets")
	list := start(t, with(flags, "list")...)
	harness.Check(t, list.Wait())
	contains(t, list.stdout.String(), ns.Expand("workload://NS/deployment/apples"))
	contains(t, list.stderr.String(), ns.Expand("warning: secret://NS/{name}: mcpres may not read secrets"), "your own permissions")
	holdsNone(t, list.stdout.String()+list.stderr.String(), ns.Expand("secret://NS/apples"), "chart")

	log := filepath.Join(t.TempDir(), "log")
	client := connect(t, harness.Modern, with(flags, "--log-file", log)...)
	contains(t, client.call(t, "find_problems"), "CrashLoopBackOff")
	contains(t, client.call(t, "list_changes"), "not being recorded")
	audit, err := os.ReadFile(log)
	harness.Check(t, err)
	contains(t, string(audit), ns.Expand("problems://NS"))

	proxy.Count(func(r localcluster.Request) bool {
		asksForItsPermissions := r.Method == http.MethodPost && strings.HasPrefix(r.Path, "/apis/authorization.k8s.io/v1/selfsubject")
		asksForKinds := r.Method == http.MethodGet && (r.Path == "/api" || r.Path == "/apis")
		if !asksForItsPermissions && !asksForKinds && (r.Method != http.MethodGet || !strings.Contains(r.Path, "/namespaces/"+ns.Name) || strings.Contains(r.Path, v1alpha1.GroupVersion.Group)) {
			t.Errorf("it sent %s %s", r.Method, r.Path)
		}
		return true
	})
}

func TestLocalRefusesLogsWhoseSecretsCannotBeRead(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	runTeam(t, ns, "apples")
	ns.Pod("plain").Log("it uses no Secret, password=hunter2hunter2")
	flags, _ := viewer(t, ns)
	logs, workload := ns.Expand("logs://NS/deployment/apples"), ns.Expand("workload://NS/deployment/apples")

	contains(t, fails(t, with(flags, "read", logs)...), `Secret "apples"`, "--patterns-only")
	view := succeeds(t, with(flags, "read", workload)...)
	contains(t, view, "CrashLoopBackOff", "--patterns-only")
	holdsNone(t, view, "correct-horse")
	contains(t, succeeds(t, with(flags, "read", ns.Expand("logs://NS/pod/plain"))...), "it uses no Secret, password=[REDACTED]")

	for _, uri := range []string{logs, workload} {
		contains(t, succeeds(t, with(flags, "read", uri, "--patterns-only")...), "refused with correct-horse")
	}
	// The flag does not turn off what can be done.
	contains(t, succeeds(t, "read", logs, "--local", "-n", ns.Name, "--patterns-only"), "refused with [REDACTED]")
}

func TestLocalHistoryIsTheRolloutsAndWhatItSees(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	runTeam(t, ns, "apples")
	_, err := harness.Cluster.Kubectl(t.Context(), "set", "image", "deployment/apples", "app=y", "-n", ns.Name)
	harness.Check(t, err)
	_, err = harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "apples")
	harness.Check(t, err)
	local, changes := []string{"--local", "-n", ns.Name}, ns.Expand("changes://NS")
	for _, uri := range []string{changes, ns.Expand("workload://NS/deployment/apples")} {
		contains(t, succeeds(t, with(local, "read", uri)...), "containers[app].image")
	}

	harness.EachEra(t, func(t *testing.T, era string) {
		client, watch := connect(t, era, local...), start(t, with(local, "watch", changes)...)
		watch.stdout.await(t, "containers[app].image")
		harness.Check(t, client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: changes}))
		client.read(t, changes)
		ns.ConfigMap("apples", "COLOUR", "as-of-"+era)
		watch.stdout.await(t, "as-of-"+era)
		client.hear(t, changes)
		harness.Eventually(t, func() error {
			if text := client.read(t, changes); !strings.Contains(text, "as-of-"+era) {
				return fmt.Errorf("the change is not in:\n%s", text)
			}
			return nil
		})
		harness.Check(t, watch.Process.Signal(os.Interrupt))
		harness.Check(t, watch.Wait())
	})
}

func TestLocalDoesNotAnswerFromBeforeAnOutage(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	flags, proxy := viewer(t, ns)
	client := connect(t, harness.Modern, with(flags, "--answer-timeout=5s")...)
	await := func(want string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if text := client.call(t, "find_problems"); !strings.Contains(text, want) {
				return fmt.Errorf("%q is not in:\n%s", want, text)
			}
			return nil
		})
	}
	await("Checked 0 workloads")
	proxy.Refuse()
	await("cannot reach the API server")
	runTeam(t, ns, "apples")
	harness.Check(t, proxy.Accept(t.Context()))
	await("CrashLoopBackOff")
}

func TestLocalPreviewsAManifest(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.ConfigMap("app", "motd", "order 12345 is late")
	manifest := declaration("name: motd", "uri: config://shop/motd", "source: {configMap: {name: app, key: motd}}", `redact: {patterns: ['\d{5}']}`) +
		declaration("name: typo", "source: {configMap: {name: ap, key: motd}}")
	local := []string{"--local", "-n", ns.Name}

	read := command(t, with(local, "read", "config://shop/motd", "-f", "-")...)
	read.Stdin = strings.NewReader(manifest)
	out, err := programs.Output(read)
	harness.Check(t, err)
	equal(t, string(out), "order [REDACTED] is late")

	path := file(t, manifest)
	list := start(t, with(local, "list", "-f", path)...)
	harness.Check(t, list.Wait())
	holdsNone(t, list.stdout.String(), "problems://")
	contains(t, list.stderr.String(), `ConfigMap "ap" does not exist`)

	// The settings hold for a client that starts elsewhere.
	config := command(t, with(local, "config", "claude-code", patient, "-f", filepath.Base(path))...)
	config.Dir = filepath.Dir(path)
	out, err = programs.Output(config)
	harness.Check(t, err)
	var settings map[string]map[string]struct {
		Command string
		Args    []string
	}
	harness.Check(t, json.Unmarshal(out, &settings))
	server := settings["mcpServers"]["mcpres"]
	client := exec.CommandContext(t.Context(), server.Command, server.Args...)
	client.Env, client.Dir = config.Env, t.TempDir()
	client.Stdin = strings.NewReader(initialize + `{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"config://shop/motd"}}`)
	out, err = programs.Output(client)
	harness.Check(t, err)
	contains(t, responses(t, string(out))["1"], "order [REDACTED] is late")
}

func TestLocalGrantsAManifestNothingUnasked(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "answered")
	}))
	defer server.Close()
	ns := harness.NewNamespace(t)
	ns.Secret("api", "token", "correct-horse")
	notes := file(t, "my notes")
	flags := []string{"--local", "-n", ns.Name, "-f", file(t,
		declaration("name: file", "uri: my://file", "source: {file: {volume: home, path: file}}")+
			declaration("name: sqlite", "uri: my://sqlite", "source: {sql: {sqlite: {volume: home, path: file}, query: SELECT 1}}")+
			declaration("name: http", "uri: my://http", "source: {http: {url: '"+server.URL+"'}}")+
			declaration("name: token", "uri: my://token", "source: {http: {url: '"+strings.Replace(server.URL, "http:", "https:", 1)+"', auth: {bearer: {secretKeyRef: {name: api, key: token}}}}}"))}
	egress := "--egress=" + ns.Name + "=127.0.0.1"

	contains(t, fails(t, with(flags, "read", "my://file")...), "--volume "+ns.Name+"/home=PATH")
	contains(t, fails(t, with(flags, "read", "my://sqlite")...), "--volume "+ns.Name+"/home=PATH")
	contains(t, fails(t, with(flags, "read", "my://http")...), "--egress "+ns.Name+"=127.0.0.1")
	contains(t, fails(t, with(flags, "read", "my://token", egress)...), v1alpha1.AllowedHostsAnnotation)
	if n := requests.Load(); n > 0 {
		t.Errorf("the server got %d requests", n)
	}
	equal(t, succeeds(t, with(flags, "read", "my://file", "--volume", "*/home="+filepath.Dir(notes))...), "my notes")
	equal(t, succeeds(t, with(flags, "read", "my://http", egress)...), "answered")
}

func TestLocalMistakesAreNamed(t *testing.T) {
	t.Parallel()
	elsewhere := file(t, declaration("name: a, namespace: kube-system", "source: {events: {}}"))
	broken := file(t, declaration("name: a", "source: {inline: {text: $(name)}}"))
	stranger := *harness.OperatorConfig
	stranger.BearerToken = "made-up"
	kubeconfig, err := harness.Cluster.WriteKubeconfig(&stranger, "default")
	harness.Check(t, err)
	for args, want := range map[string]string{
		"list -f a.yaml":                             "--filename needs --local",
		"list --patterns-only":                       "--patterns-only needs --local",
		"list --local --service a/b":                 "exclude each other",
		"list --local -f a.yaml --without logs":      "do not narrow",
		"connect --local -f -":                       "name a file",
		"list --local -n shpo":                       "namespace shpo was not found",
		"list --local -n Shop":                       "is not a valid namespace name",
		"list --local --namespace=":                  "is not a valid namespace name",
		"list --local --kubeconfig " + kubeconfig:    "log in again",
		"list --local -n default -f " + elsewhere:    "file:4: error: McpResource a: its namespace kube-system does not match --namespace default",
		"list --local -f " + broken:                  "file:6: error: McpResource a: spec.source.inline.text",
		"read --local -n default problems://another": "mcpres list --local",
	} {
		contains(t, fails(t, strings.Fields(args)...), want)
	}
}
