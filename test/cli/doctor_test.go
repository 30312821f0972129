package cli_test

import (
	"fmt"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	finds := func(want string, flags ...string) {
		t.Helper()
		out, _, code := outcome(t, append([]string{"doctor", "-n", ns.Name}, flags...)...)
		contains(t, fmt.Sprint(out, "exit ", code), want, "exit 1")
	}
	finds("Run `mcpres expose namespace/" + ns.Name + "`")
	succeeds(t, "expose", "namespace/"+ns.Name)
	contains(t, succeeds(t, "doctor", "-n", ns.Name), "You read as system:serviceaccount:mcpres-system:mcpres-client.", " namespace-logs,", "Nothing to fix.")
	person(t, ns)
	finds(fmt.Sprintf("kubectl create rolebinding mcpres-reader-%s-dev -n %[1]s --clusterrole mcpres-reader --serviceaccount %[1]s:dev\n", ns.Name), "--service-account", ns.Name+"/dev")
	contains(t, succeeds(t, "doctor", "--local", "-n", ns.Name), "as far as your permissions go", "They are with -A")
	ns.Declare("missing", `source: {configMap: {name: absent}}`)
	ns.Await("missing", v1alpha1.ReasonSourceNotFound)
	finds("kubectl describe mcpr missing")
}

func TestUnexposeDeletesOnlyWhatExposeWrote(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	succeeds(t, "expose", "namespace/"+ns.Name, "--without", "events")
	ns.Serve("namespace-events", hello)
	for name, manager := range map[string]string{"opt-in": "mcpres-expose", "own": "kubectl"} {
		harness.Check(t, harness.Cluster.Client.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		}, client.FieldOwner(manager)))
	}
	left := func() string {
		out, err := harness.Cluster.Kubectl(t.Context(), "get", "mcpr,rolebindings", "-n", ns.Name, "-o", "jsonpath={.items[*].metadata.name}")
		harness.Check(t, err)
		return out
	}

	before := left()
	contains(t, succeeds(t, "unexpose", "ns", ns.Name, "--dry-run"), "/namespace-problems deleted (dry run)\n")
	equal(t, left(), before)
	_, said, _ := outcome(t, "unexpose", "ns", ns.Name)
	contains(t, said, "still serve "+ns.Name+": namespace-events.")
	equal(t, left(), "namespace-events opt-in own")
	ns.Withdraw("namespace-events")
	succeeds(t, "unexpose", "ns", ns.Name)
	equal(t, left(), "own")
}

func TestUnexposeClusterOptsKubeSystemOut(t *testing.T) {
	t.Parallel()
	kubectl(t, "create", "rolebinding", "opt-in", "-n", "kube-system", "--clusterrole", "view", "--field-manager", "mcpres-expose")
	equal(t, succeeds(t, "unexpose", "cluster"), "rolebinding.rbac.authorization.k8s.io/opt-in deleted\n")
}
