//go:build e2e

package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// broken is a Deployment that dies with a message of its team's own.
const broken = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: %[2]q
          imagePullPolicy: IfNotPresent
          command: [sh, -c, 'echo "fatal: %[1]s has no database" | tee /dev/termination-log; exit 3']
`

// team is a namespace, and a person who is its admin and has no other permission but to log in.
type team struct {
	namespace, workload, user, kubeconfig string
	assistant                             *mcp.ClientSession
}

// TestTeams has two teams serve themselves, after one install by the cluster's admin.
func TestTeams(t *testing.T) {
	h := newHarness(t)
	h.install(t, chart, "--set", "selfService=true,login.groups={teams}")
	t.Cleanup(func() {
		if t.Failed() {
			h.describe(t, h.system)
		}
	})
	payments, search := h.newTeam(t, "payments", "ada"), h.newTeam(t, "search", "bob")
	for _, team := range []*team{payments, search} {
		contains(t, h.run(t, h.cli, "expose", "namespace/"+team.namespace, "--kubeconfig", team.kubeconfig), "mcpres-sources created")
		h.connectAssistant(t, team)
	}

	for own, other := range map[*team]*team{payments: search, search: payments} {
		view := "workload://" + own.namespace + "/deployment/" + own.workload
		h.awaitTool(t, own, "find_problems", nil, "Deployment "+own.workload, view)
		h.awaitTool(t, own, "read_resource", map[string]any{"uri": view}, "fatal: "+own.workload+" has no database")
		h.awaitTool(t, own, "list_changes", nil, own.workload)
		for _, tool := range []string{"find_problems", "list_changes", "list_resources"} {
			if text, _ := h.callTool(t, own, tool, nil); strings.Contains(text, other.namespace) {
				t.Errorf("%s shows %s the other team's namespace:\n%s", tool, own.user, text)
			}
		}
		h.expectHidden(t, own, other)
	}
	t.Run("platform", func(t *testing.T) { h.testPlatform(t, payments, search) })
	audit := h.kubectl(t, "logs", "-n", h.system, "-l", "app.kubernetes.io/name=mcpres", "--tail=-1")
	contains(t, audit, `"decision":"allowed","caller":"ada"`, `"decision":"allowed","caller":"bob"`, `"decision":"forbidden","caller":"ada"`)
	if strings.Contains(audit, "mcpres-client") {
		t.Error("somebody read as the shared account")
	}

	// One team opts out, and the other's admin loses that role. Both must hold within ten seconds.
	h.kubectl(t, "delete", "rolebinding", "mcpres-sources", "-n", payments.namespace, "--kubeconfig", payments.kubeconfig)
	h.kubectl(t, "delete", "rolebinding", "admin", "-n", search.namespace)
	time.Sleep(10 * time.Second)
	h.expectHidden(t, payments, payments)
	h.expectHidden(t, search, search)

	h.run(t, h.cli, "expose", "namespace/"+payments.namespace, "--kubeconfig", payments.kubeconfig)
	h.awaitTool(t, payments, "find_problems", nil, "Deployment "+payments.workload)
	h.awaitReplicas(t, h.system)

	// With no flag, the cluster's admin sees the namespaces that opted in.
	contains(t, h.run(t, h.cli, "list"), "problems://"+payments.namespace, "problems://"+search.namespace)

	// The opt-in bindings outlive the release, and grant nothing to one without selfService.
	h.run(t, h.helmPath, "uninstall", "mcpres", "-n", h.system, "--wait")
	h.install(t, chart)
	h.kubectl(t, "get", "rolebinding", "mcpres-sources", "-n", payments.namespace)
	for namespace, want := range map[string]string{h.shop: "yes", payments.namespace: "no"} {
		answer, _ := h.command(h.kubectlPath, "auth", "can-i", "get", "secrets", "-n", namespace, "--as", "system:serviceaccount:"+h.system+":mcpres").Output()
		contains(t, string(answer), want)
	}
}

func (h *harness) newTeam(t *testing.T, workload, user string) *team {
	created := &team{namespace: h.system + "-" + workload, workload: workload, user: user, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	h.kubectl(t, "create", "namespace", created.namespace)
	t.Cleanup(func() { h.cleanUp(t, h.kubectlPath, "delete", timeout, "namespace/"+created.namespace) })
	h.kubectl(t, "create", "rolebinding", "admin", "-n", created.namespace, "--clusterrole", "admin", "--user", user)
	h.apply(t, created.namespace, fmt.Sprintf(broken, workload, h.workloadImage))

	kubeconfig, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
	check(t, err)
	check(t, clientcmdapi.MinifyConfig(kubeconfig))
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	// The CLI looks for mcpres there, since its namespace here is none of the usual ones.
	current.Namespace = h.system
	person := kubeconfig.AuthInfos[current.AuthInfo]
	person.Impersonate, person.ImpersonateGroups = user, []string{"teams"}
	check(t, clientcmd.WriteToFile(*kubeconfig, created.kubeconfig))
	return created
}

func (h *harness) connectAssistant(t *testing.T, of *team) {
	bridge := h.command(h.cli, "connect", "--kubeconfig", of.kubeconfig)
	bridge.Stderr = os.Stderr
	var err error
	of.assistant, err = mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, nil).Connect(h.ctx, &mcp.CommandTransport{Command: bridge}, nil)
	check(t, err)
	t.Cleanup(func() { _ = of.assistant.Close() })
}

func (h *harness) callTool(t *testing.T, as *team, tool string, arguments map[string]any) (text string, failed bool) {
	t.Helper()
	result, err := as.assistant.CallTool(h.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	check(t, err)
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text += part.Text
		}
	}
	return text, result.IsError
}

func (h *harness) awaitTool(t *testing.T, as *team, tool string, arguments map[string]any, facts ...string) {
	t.Helper()
	h.eventually(t, func() error {
		text, _ := h.callTool(t, as, tool, arguments)
		for _, fact := range facts {
			if !strings.Contains(text, fact) {
				return fmt.Errorf("%s lacks %q for %s:\n%s", tool, fact, as.user, text)
			}
		}
		return nil
	})
}

func (h *harness) expectHidden(t *testing.T, reader, owner *team) {
	t.Helper()
	for _, uri := range []string{"problems://%s", "changes://%s", "logs://%s/deployment/" + owner.workload} {
		uri = fmt.Sprintf(uri, owner.namespace)
		if text, failed := h.callTool(t, reader, "read_resource", map[string]any{"uri": uri}); !failed {
			t.Errorf("%s can read %s:\n%s", reader.user, uri, text)
		}
	}
}
