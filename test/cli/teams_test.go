package cli_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// member returns the flags that act as a new person, who has a built-in role in the namespace and may log in.
func member(t *testing.T, ns harness.Namespace, role string) (flags []string, user string) {
	harness.Check(t, harness.Cluster.AggregateRoles(t.Context()))
	user = role + "-of-" + ns.Name
	grant(t, user, authorizationv1.ResourceAttributes{Namespace: ns.Name, Verb: "create", Group: "mcpres.dev", Resource: "mcpresources"},
		fmt.Sprintf("create rolebinding %s -n %s --clusterrole %[1]s --user %[3]s", role, ns.Name, user))
	return []string{"--as", user, "--as-group", "people"}, user
}

// allowLogins upgrades the harness's release. Its Service is as before when the test ends.
func allowLogins(t *testing.T, values string) {
	editService(t, func(*corev1.Service) {})
	_, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{Served: []string{"*"}, Values: "login: {groups: [people]}\n" + values})
	harness.Check(t, err)
}

func TestAPersonReadsAsThemselvesOverTLSWithNoCAFile(t *testing.T) {
	allowLogins(t, "tls: {enabled: true}")
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"mcpres.mcpres-system.svc"})
	harness.Check(t, err)
	both := file(t, string(key)+string(chain))
	operator := harness.Install(t, "--kubeconfig-logins", "--tls-cert-file", both, "--tls-key-file", both, "--publish-ca", "mcpres-system/mcpres-ca")
	harness.Eventually(t, func() error {
		var published corev1.ConfigMap
		harness.Check(t, harness.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: harness.System, Name: "mcpres-ca"}, &published))
		if published.Data["ca.crt"] != string(chain) {
			return errors.New("the ConfigMap must hold the certificates, and nothing else")
		}
		return nil
	})
	mine, theirs := harness.NewNamespace(t), harness.NewNamespace(t)
	uri, foreign := mine.Serve("hello", hello), theirs.Serve("hello", hello)
	as, user := member(t, mine, "edit")

	equal(t, succeeds(t, append(as, "read", uri)...), "hello")
	contains(t, operator.Log(), `"caller":"`+user+`"`)
	equal(t, succeeds(t, append(as, "list", "-o", "name")...), uri+"\n")
	contains(t, fails(t, append(as, "read", foreign)...), "mcpres list")
	contains(t, fails(t, append(as, "read", uri, "--identity", "shared")...), "you may not mint", "login.users", "including other teams'")

	// Whoever may mint the shared account's tokens goes on using it.
	equal(t, succeeds(t, "read", foreign), "hello")
	contains(t, operator.Log(), `"caller":"system:serviceaccount:mcpres-system:mcpres-client"`)
	contains(t, fails(t, "read", uri, "--url", operator.URL, "--identity", "self", "--as", "outsider"), "you may not log in", "login.users")
}

func TestTheDefaultIdentityShowsOptedInNamespacesOrSaysSo(t *testing.T) {
	const notice = "Not included: namespaces that opted in"
	allowLogins(t, "")
	operator := harness.Install(t, "--kubeconfig-logins")
	uri := harness.NewNamespace(t).Serve("hello", hello)
	list := func(flags ...string) (stderr string) {
		p := start(t, append(flags, "list")...)
		harness.Check(t, p.Wait())
		contains(t, p.stdout.String(), uri)
		return p.stderr.String()
	}
	equal(t, list("--identity=shared"), "")

	editService(t, func(s *corev1.Service) { s.Annotations["mcpres.dev/self-service"] = "true" })
	equal(t, list(), "")
	succeeds(t, "read", uri)
	contains(t, operator.Log(), `"caller":"admin"`)
	contains(t, list("--identity=shared"), notice, "--identity self")

	editService(t, func(s *corev1.Service) { delete(s.Annotations, "mcpres.dev/logins") })
	contains(t, list(), notice, "login.groups")
	assistant, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command(t, "connect")}, nil)
	harness.Check(t, err)
	defer assistant.Close()
	for _, tool := range []string{"find_problems", "list_changes", "list_resources"} {
		result, err := assistant.CallTool(t.Context(), &mcp.CallToolParams{Name: tool})
		harness.Check(t, err)
		contains(t, result.Content[len(result.Content)-1].(*mcp.TextContent).Text, notice)
	}
}

func TestConnectOutlivesItsLoginWhichIsThenDenied(t *testing.T) {
	allowLogins(t, "")
	const age = 5 * time.Second
	operator := harness.Start(t, "--kubeconfig-logins", "--max-login-age", age.String())
	ns := harness.NewNamespace(t)
	uri := ns.Serve("hello", hello)
	as, user := member(t, ns, "edit")
	connect := start(t, append(as, "connect", "--url", operator.URL, "--identity", "self")...)
	defer connect.stdin.Close()
	fmt.Fprintln(connect.stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"0"}}}`)
	connect.stdout.await(t, `"serverInfo"`)
	fmt.Fprintln(connect.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	fmt.Fprintf(connect.stdin, `{"jsonrpc":"2.0","id":2,"method":"resources/subscribe","params":{"uri":%q}}`+"\n", uri)
	connect.stdout.await(t, `"id":2`)

	harness.Eventually(t, func() error {
		requests, err := harness.Cluster.Clientset.CertificatesV1().CertificateSigningRequests().List(t.Context(), metav1.ListOptions{})
		harness.Check(t, err)
		for _, request := range requests.Items {
			if request.Spec.Username == user && len(request.Status.Conditions) == 1 && request.Status.Conditions[0].Reason == "LoginExpired" {
				return nil
			}
		}
		return errors.New("no login has been denied")
	})
	ns.Serve("hello", "source: {inline: {text: later}}")
	connect.stdout.await(t, "notifications/resources/updated")
	fmt.Fprintf(connect.stdin, `{"jsonrpc":"2.0","id":3,"method":"resources/read","params":{"uri":%q}}`+"\n", uri)
	connect.stdout.await(t, `"later"`)
}

func TestANamespacesAdminOptsInAndOut(t *testing.T) {
	home, ns := harness.NewNamespace(t), harness.NewNamespace(t)
	config, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{Name: "teams", Namespace: home.Name, Values: `
selfService: true
login: {groups: [people]}
admissionPolicy: {enabled: false}
rbac: {aggregate: false, extraRules: [{apiGroups: [cert-manager.io], resources: [certificates]}]}`})
	harness.Check(t, err)
	// Other tests expect one install.
	home.Delete(&corev1.Service{}, "teams")
	operator := harness.StartAs(t, config, "--kubeconfig-logins", "--namespaces", home.Name, "--leader-election-namespace", home.Name,
		"--self-service-account", home.Name+"/teams", "--self-service-roles", "teams-sources,teams-usage,teams-extra")
	editor, _ := member(t, ns, "edit")
	admin, _ := member(t, ns, "admin")
	expose := []string{"expose", "namespace/" + ns.Name}

	refusal, _ := command(t, append(editor, expose...)...).CombinedOutput()
	contains(t, string(refusal), "has not opted in", "Secrets included",
		fmt.Sprintf("kubectl create rolebinding teams-sources -n %s --clusterrole teams-sources --serviceaccount %s:teams", ns.Name, home.Name))
	out, err := command(t, append(admin, expose...)...).CombinedOutput()
	harness.Check(t, err)
	contains(t, string(out), "teams-sources created", "optional role teams-usage", "optional role teams-extra", "To opt out")

	read := func(uri string) []string {
		return append(admin, "read", uri, "--url", operator.URL, "--identity", "self")
	}
	awaitChanges := func(want string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if out, _ := command(t, read("changes://"+ns.Name)...).CombinedOutput(); !strings.Contains(string(out), want) {
				return fmt.Errorf("no %q in %s", want, out)
			}
			return nil
		})
	}
	awaitChanges("No changes")
	ns.ConfigMap("settings", "POOL_SIZE", "20")
	awaitChanges("ConfigMap settings")
	ns.Await("namespace-problems", v1alpha1.ReasonServing)

	ns.Delete(&rbacv1.RoleBinding{}, "teams-sources")
	ns.Await("namespace-changes", v1alpha1.ReasonNamespaceNotServed)
	ns.Await("namespace-problems", v1alpha1.ReasonNamespaceNotServed)
	contains(t, fails(t, read("changes://"+ns.Name)...), "has not opted in")
	contains(t, fails(t, read("problems://"+ns.Name)...), "has not opted in")

	// What changes meanwhile is not watched, which the history says once it goes on.
	ns.ConfigMap("settings", "POOL_SIZE", "passing")
	ns.ConfigMap("settings", "POOL_SIZE", "0")
	succeeds(t, append(admin, expose...)...)
	awaitChanges(`POOL_SIZE "20" -> "0"`)
}
