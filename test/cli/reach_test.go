package cli_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/test/internal/harness"
)

const hello = `source: {inline: {text: hello}}`

// person returns the kubeconfig of a new account, and its user name.
func person(t *testing.T, ns harness.Namespace) (kubeconfig, user string) {
	config, err := harness.Cluster.ServiceAccountConfig(t.Context(), ns.Name, "dev")
	harness.Check(t, err)
	kubeconfig, err = harness.Cluster.WriteKubeconfig(config, ns.Name)
	harness.Check(t, err)
	return kubeconfig, "system:serviceaccount:" + ns.Name + ":dev"
}

// grant runs kubectl, and waits until that lets the user act.
func grant(t *testing.T, user string, action authorizationv1.ResourceAttributes, kubectl string) {
	t.Helper()
	_, err := harness.Cluster.Kubectl(t.Context(), strings.Fields(kubectl)...)
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		if allowed, err := harness.Cluster.Allowed(t.Context(), user, action); err != nil || allowed {
			return err
		}
		return errors.New("the binding is not in force")
	})
}

func TestEachMissingPermissionSaysWhatToRun(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	uri := ns.Serve("hello", hello)
	kubeconfig, user := person(t, ns)
	read := []string{"read", uri, "--kubeconfig", kubeconfig}
	allow := func(verb, resource, subresource string) {
		name := ns.Name + "-" + resource + subresource
		_, err := harness.Cluster.Kubectl(t.Context(), "create", "role", name, "-n", harness.System, "--verb", verb,
			"--resource", strings.TrimSuffix(resource+"/"+subresource, "/"))
		harness.Check(t, err)
		grant(t, user, authorizationv1.ResourceAttributes{Namespace: harness.System, Verb: verb, Resource: resource, Subresource: subresource},
			fmt.Sprintf("create rolebinding %s -n %s --role %[1]s --user %[3]s", name, harness.System, user))
	}

	contains(t, fails(t, read...), "you may not list Services in all namespaces", "--service NAMESPACE/NAME")
	allow("list", "services", "")
	contains(t, fails(t, read...), "you may not mint a token for the ServiceAccount mcpres-system/mcpres-client")
	contains(t, fails(t, append(read, "--service-account", "dev")...), "kubectl create role mint-dev -n "+ns.Name)
	allow("create", "serviceaccounts", "token")
	contains(t, fails(t, read...), "you may not list the pods of mcpres-system/mcpres")
	allow("list", "pods", "")
	advice := fails(t, read...)
	contains(t, advice, "you may not forward a port to the pod mcpres-system/")

	_, advice, _ = strings.Cut(advice, "  kubectl ")
	grant(t, user, authorizationv1.ResourceAttributes{Namespace: harness.System, Verb: "create", Resource: "pods", Subresource: "portforward"},
		strings.Replace(strings.Replace(advice, "USER", ns.Name, 1), "USER", user, 1))
	equal(t, succeeds(t, read...), "hello")
}

func TestNoReadyPod(t *testing.T) {
	contains(t, fails(t, "list"), "no pod of mcpres-system/mcpres is ready", "kubectl describe pods -n mcpres-system -l app.kubernetes.io/")
}

// editService changes the chart's Service until the test ends.
func editService(t *testing.T, edit func(*corev1.Service)) {
	edited := harness.Service(t)
	original := edited.DeepCopy()
	edit(edited)
	harness.Check(t, harness.Cluster.Client.Update(t.Context(), edited))
	t.Cleanup(func() {
		original.ResourceVersion = ""
		harness.Check(t, harness.Cluster.Client.Update(context.Background(), original))
	})
}

func TestNoInstall(t *testing.T) {
	editService(t, func(s *corev1.Service) { s.Labels = nil })
	contains(t, fails(t, "list"), "mcpres is not installed", "helm install")
	contains(t, fails(t, "list", "--service", "default/none"), "the Service default/none was not found")
	contains(t, fails(t, "list", "--service", "default/kubernetes"), "does not belong to mcpres")
	contains(t, fails(t, "list", "--kubeconfig", file(t, "")), "no kubeconfig names a cluster")
}

func TestASecondInstallIsNeverGuessedOrTrusted(t *testing.T) {
	harness.Install(t)
	ns := harness.NewNamespace(t)
	uri := ns.Serve("hello", hello)
	ns.Apply(`{apiVersion: v1, kind: Service, spec: {selector: {a: b}, ports: [{name: mcp, port: 80}]},
metadata: {name: other, labels: {app.kubernetes.io/name: mcpres}, annotations: {mcpres.dev/audience: another}}}`)
	t.Cleanup(func() {
		harness.Cluster.Client.Delete(context.Background(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "other"}})
	})

	contains(t, fails(t, "read", uri, "-n", ns.Name), "--service mcpres-system/mcpres", "--service "+ns.Name+"/other")
	equal(t, succeeds(t, "read", uri, "--service", "mcpres-system/mcpres"), "hello")
	contains(t, fails(t, "read", uri, "--service", ns.Name+"/other", "--service-account", "mcpres-system/mcpres-client"), `"another"`, "--audience")
}

func TestTheAudienceComesFromTheService(t *testing.T) {
	harness.Install(t, "--audience=custom")
	uri := harness.NewNamespace(t).Serve("hello", hello)
	contains(t, fails(t, "read", uri), "401", "--audience")
	editService(t, func(s *corev1.Service) { s.Annotations["mcpres.dev/audience"] = "custom" })
	equal(t, succeeds(t, "read", uri), "hello")
}

func TestTLS(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"mcpres.mcpres-system.svc"})
	harness.Check(t, err)
	operator := harness.Install(t, "--tls-cert-file", file(t, string(chain)), "--tls-key-file", file(t, string(key)))
	uri := harness.NewNamespace(t).Serve("hello", hello)
	editService(t, func(s *corev1.Service) {
		s.Spec.Ports[0].AppProtocol, s.Annotations["mcpres.dev/ca-configmap"] = new("https"), strings.ToLower(t.Name())+operator.Pod.Name
	})
	ca := file(t, "\ufeff"+strings.ReplaceAll(string(chain), "\n", "\r\n"))
	other, _, err := cert.GenerateSelfSignedCertKey("mcpres.mcpres-system.svc", nil, nil)
	harness.Check(t, err)

	contains(t, fails(t, "read", uri), "its CA cannot be read", "--ca-file")
	equal(t, succeeds(t, "read", uri, "--ca-file", ca), "hello")
	contains(t, fails(t, "read", uri, "--ca-file", file(t, string(other))), "certificate")
	harness.Check(t, harness.Cluster.Client.Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: harness.System, Name: harness.Service(t).Annotations["mcpres.dev/ca-configmap"]},
		Data:       map[string]string{"ca.crt": string(chain)},
	}))
	equal(t, succeeds(t, "read", uri), "hello")

	direct := []string{"read", uri, "--url", operator.URL, "--token-file", file(t, harness.ClientToken)}
	contains(t, fails(t, direct...), "--ca-file")
	equal(t, succeeds(t, append(direct, "--ca-file", ca)...), "hello")
}

func TestTokenFiles(t *testing.T) {
	operator := harness.SharedInstall(t)
	uri := harness.NewNamespace(t).Serve("hello", hello)
	token := harness.ClientToken
	utf16 := "\xff\xfe" + strings.Join(strings.Split(token+"\r\n", ""), "\x00") + "\x00"
	for _, saved := range []string{token, token + "\n", "\ufeff" + token + "\r\n\r\n", utf16} {
		equal(t, succeeds(t, "read", uri, "--url", "http://"+operator.Address, "--token-file", file(t, saved)), "hello")
	}
	for saved, want := range map[string]string{"Bearer " + token: "one token and nothing else", "stale": "kubectl create token", "\n": "is empty"} {
		stderr := fails(t, "read", uri, "--url", operator.URL, "--token-file", file(t, saved))
		if contains(t, stderr, want); strings.Contains(stderr, token) {
			t.Error("the error holds the token")
		}
	}
	contains(t, fails(t, "read", uri, "--url", operator.URL), "it needs a token", "--token-file")
	contains(t, fails(t, "read", uri, "--url", operator.URL+"x", "--token-file", file(t, token)), "404", "/mcp")
}

func TestWithoutAuthentication(t *testing.T) {
	operator := harness.Install(t, "--auth=none")
	uri := harness.NewNamespace(t).Serve("hello", hello)
	equal(t, succeeds(t, "read", uri, "--url", operator.URL, "--kubeconfig", os.DevNull), "hello")
	editService(t, func(s *corev1.Service) { s.Annotations = nil })
	equal(t, succeeds(t, "read", uri), "hello")
}

func TestCredentialsGoNowhereElse(t *testing.T) {
	t.Parallel()
	var seen transcript
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(&seen, "%s [%s]\n", r.URL.Path, r.Header.Get("Authorization"))
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer server.Close()
	kubeconfig, _ := person(t, harness.NewNamespace(t))

	contains(t, fails(t, "list", "--url", server.URL, "--kubeconfig", kubeconfig), "redirects to")
	fails(t, "list", "--url", server.URL, "--kubeconfig", kubeconfig, "--token-file", file(t, "chosen"))
	equal(t, seen.String(), "/mcp []\n/mcp [Bearer chosen]\n")
}
