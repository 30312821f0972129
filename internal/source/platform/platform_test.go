package platform

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// The tests share the cluster-scoped objects, so none runs in parallel.
func TestMain(m *testing.M) { kindtest.Main(m) }

const spec = "source: {problems: {include: [cluster]}}"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func kindOf(t *testing.T, ns *kindtest.Namespace, granted ...string) source.Kind {
	grants := &clusterscope.Grants{}
	for _, grant := range granted {
		check(t, grants.Set(grant))
	}
	return ns.WithSecrets(Choose(source.Kind{}, ns.Watches, grants))
}

func serve(t *testing.T, ns *kindtest.Namespace, granted ...string) source.Source {
	return sourcetest.Serve(t, kindOf(t, ns, granted...), kindtest.Resource(t, metav1.NamespaceSystem, spec))
}

func setReady(t *testing.T, ns *kindtest.Namespace, status corev1.ConditionStatus, message string) {
	nodes := ns.Watches.Clientset.CoreV1().Nodes()
	node, err := nodes.Get(t.Context(), "worker", metav1.GetOptions{})
	check(t, err)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status, Message: message}}
	_, err = nodes.UpdateStatus(t.Context(), node, metav1.UpdateOptions{})
	check(t, err)
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t, "{apiVersion: v1, kind: Node, metadata: {name: worker}}")
	setReady(t, ns, corev1.ConditionTrue, "")
	sourcetest.Run(t, sourcetest.Case{
		Kind: kindOf(t, ns, "*=*"), Resource: kindtest.Resource(t, metav1.NamespaceSystem, spec), Want: "No problems", Listed: true,
		Change: func(t *testing.T) { setReady(t, ns, corev1.ConditionUnknown, "") }, WantChanged: "Node worker is NotReady",
		Plant: func(t *testing.T, text string) { setReady(t, ns, corev1.ConditionUnknown, text) }, Cluster: ns.Watches,
	})
}

func TestBackendsInATenantsNamespace(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	webhook := func(kind, name, service string) string {
		return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s}, webhooks: [{
			name: hook.%s.svc, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: %[3]s, name: %q}},
			rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]}]}`, kind, name, ns.Name, service)
	}
	ns.Apply(webhook("Validating", "checker", "private"), webhook("Mutating", "odd", "a,b/../c"), fmt.Sprintf(
		`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com},
		spec: {group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: %s, name: private-api}}}`, ns.Name))
	s := serve(t, ns, "kube-system=*")
	kindtest.Await(t, s, nil, "ValidatingWebhookConfiguration checker has no backend")
	text := kindtest.Await(t, s, nil, "APIService v1.example.com is unavailable").Data
	kindtest.Holds(t, text, "MutatingWebhookConfiguration odd has no backend", "does not exist", "ServiceNotFound")
	kindtest.Lacks(t, text, ns.Name, "private")

	ns.Apply("{apiVersion: v1, kind: Service, metadata: {name: private}, spec: {ports: [{port: 443}]}}")
	kindtest.Await(t, s, nil, "has no ready endpoints")
	ns.Apply(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: private-1, labels: {kubernetes.io/service-name: private}},
		addressType: IPv4, endpoints: [{addresses: [192.0.2.1]}]}`)
	kindtest.Lacks(t, kindtest.Read(t, s, nil).Data, "checker")

	ns.Apply("{apiVersion: v1, kind: Service, metadata: {name: alias}, spec: {type: ExternalName, externalName: hook.example.com}}", webhook("Mutating", "odd", "alias"))
	kindtest.Lacks(t, kindtest.Await(t, s, nil, "1 webhook with a URL or an ExternalName Service").Data, "odd")
}

func TestWhatIsNotGrantedOrPermittedIsNamed(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	_, err := sourcetest.Build(t.Context(), kindOf(t, ns, "*=*"), ns.Resource(spec))
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "only from namespace kube-system")
	_, err = sourcetest.Build(t.Context(), Confine(source.Kind{}), ns.Resource("source: {changes: {include: [cluster]}}"))
	kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, "only from namespace kube-system")

	_, err = serve(t, ns, "shop=*").Read(t.Context(), nil)
	kindtest.Fails(t, err, v1alpha1.ReasonClusterScopeNotPermitted, "clusterScoped")
	kindtest.Holds(t, kindtest.Read(t, serve(t, ns, "kube-system=nodes"), nil).Data,
		"Not checked: APIServices, MutatingWebhookConfigurations, ValidatingWebhookConfigurations (they are not granted")

	ns.WatchWith("{apiGroups: [''], resources: [pods], verbs: [list]}")
	content := kindtest.Read(t, serve(t, ns, "*=*"), nil)
	kindtest.Holds(t, content.Data, "Could not read: Nodes, APIServices, the Service of cluster DNS")
	kindtest.Lacks(t, content.Data, "No problems")
}
