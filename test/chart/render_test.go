package chart_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

const everythingFile = "testdata/everything.yaml"

func everything(t *testing.T) string {
	t.Helper()
	values, err := os.ReadFile(everythingFile)
	check(t, err)
	return string(values)
}

func podOf(t *testing.T, values string) corev1.PodTemplateSpec {
	t.Helper()
	return find[appsv1.Deployment](t, render(t, values), "Deployment", "mcpres").Spec.Template
}

func TestHelmLintPasses(t *testing.T) {
	helm, err := programs.Helm(t.Context())
	check(t, err)
	for _, values := range []string{os.DevNull, everythingFile} {
		if out, err := exec.Command(helm, "lint", "--strict", "--values", values, filepath.Join(cluster.Root, "charts/mcpres")).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
	}
}

func TestAPIServerAcceptsEveryObject(t *testing.T) {
	check(t, cluster.CreateNamespace(t.Context(), "123"))
	var unknown []string
	for _, object := range render(t, everything(t)) {
		err := cluster.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("test"), client.ForceOwnership, client.DryRunAll)
		if meta.IsNoMatchError(err) {
			unknown = append(unknown, object.GetKind())
		} else if err != nil {
			t.Errorf("%s %s: %v", object.GetKind(), object.GetName(), err)
		}
	}
	slices.Sort(unknown)
	if diff := cmp.Diff([]string{"Certificate", "HTTPRoute", "PrometheusRule", "ServiceMonitor"}, unknown); diff != "" {
		t.Errorf("kinds that need another project's CRD: %s", diff)
	}
}

func TestPodsAreRestricted(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "restricted-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	check(t, cluster.Client.Create(t.Context(), namespace))
	create := func(values string) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace.Name, Name: "mcpres"}, Spec: podOf(t, values).Spec}
		return cluster.Client.Create(t.Context(), pod, client.DryRunAll)
	}
	check(t, create(""))
	check(t, create(everything(t)))
	if err := create("podSecurityContext: {runAsNonRoot: false}"); !apierrors.IsForbidden(err) {
		t.Errorf("the namespace does not enforce the profile: %v", err)
	}
}

func TestValuesReachThePod(t *testing.T) {
	container := podOf(t, everything(t)).Spec.Containers[0]
	for _, arg := range []string{
		"--namespaces=shop,123", "--shared-uri-namespaces=", "--max-subscriptions=2000000", "--oidc-username-prefix=oidc:",
		"--volume=shop/docs=/volumes/0", "--volume=123/docs=/volumes/1", "--volume=*/logos=/volumes/2",
		"--egress=shop=*.shop.svc", "--egress=123=fd00::/8", "--oidc-ca-file=/var/run/mcpres/oidc/ca.crt",
		"--prometheus-token-file=/var/run/mcpres/prometheus/token", "--prometheus-header=X-Scope-OrgID=prod", "--prometheus-label=cluster=prod",
		"--cluster-name=prod", "--cluster-scoped=shop=*", "--cluster-scoped=*=clusterissuers.cert-manager.io",
	} {
		if !slices.Contains(container.Args, arg) {
			t.Errorf("no %s in %q", arg, container.Args)
		}
	}
	want := corev1.VolumeMount{Name: "granted-1", MountPath: "/volumes/1", SubPath: "public", ReadOnly: true}
	if !slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return cmp.Equal(m, want) }) {
		t.Errorf("no %v in %v", want, container.VolumeMounts)
	}
}

func TestGoMemoryLimitFollowsTheContainers(t *testing.T) {
	for limit, want := range map[string]string{"1.5Gi": "1449551462", "500M": "450000000", "1000000000": "900000000", "null": ""} {
		got := ""
		for _, env := range podOf(t, "resources: {limits: {memory: "+limit+"}}").Spec.Containers[0].Env {
			if env.Name == "GOMEMLIMIT" {
				got = env.Value
			}
		}
		if got != want {
			t.Errorf("memory %s: GOMEMLIMIT is %q, want %q", limit, got, want)
		}
	}
}

func TestServiceTellsTheCLIHowToConnect(t *testing.T) {
	service := find[corev1.Service](t, render(t, "{nameOverride: other, tls: {enabled: true}, login: {users: [ada]}}"), "Service", "mcpres")
	want := map[string]string{
		"mcpres.dev/audience": "mcpres", "mcpres.dev/client-service-account": "mcpres-client",
		"mcpres.dev/ca-configmap": "mcpres-ca", "mcpres.dev/logins": "true",
	}
	if diff := cmp.Diff(want, service.Annotations); diff != "" {
		t.Error(diff)
	}
	if port := service.Spec.Ports[0]; port.Name != "mcp" || *port.AppProtocol != "https" || service.Labels["app.kubernetes.io/name"] != "mcpres" {
		t.Errorf("got %+v", service)
	}
}

func TestIngressRoutesOnlyPublicPaths(t *testing.T) {
	var paths []string
	for _, path := range find[networkingv1.Ingress](t, render(t, everything(t)), "Ingress", "mcpres").Spec.Rules[0].HTTP.Paths {
		paths = append(paths, path.Path)
	}
	if diff := cmp.Diff([]string{"/mcp", "/.well-known/oauth-protected-resource"}, paths); diff != "" {
		t.Error(diff)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	for values, want := range map[string]string{
		`namespace: shop`:                                       "namespace",
		`image: {repo: x}`:                                      "repo",
		`auth: {oidc: {issuer: x}}`:                             "issuer",
		`namespaces: shop`:                                      "namespaces",
		`namespaces: [Shop]`:                                    "namespaces",
		`namespaces: ["*", shop]`:                               `either "*" or names`,
		`{namespaces: ["*"], selfService: true}`:                "without opting in",
		`{auth: {mode: none}, login: {users: [ada]}}`:           "auth.mode",
		`ingress: {enabled: true}`:                              "ingress.host",
		`httpRoute: {enabled: true}`:                            "httpRoute.parentRefs",
		`tls: {certManager: {enabled: true}}`:                   "tls.enabled",
		`auth: {oidc: {issuerURL: "https://example.com"}}`:      "usernamePrefix",
		`serviceAccount: {create: false}`:                       "serviceAccount.name",
		`metrics: {enabled: false, dashboard: {enabled: true}}`: "needs metrics.enabled",

		`volumes: [{name: a, configMap: {name: a}}]`:                              "namespaces",
		`volumes: [{name: a, namespaces: ["*"], secret: {secretName: a}}]`:        "secret",
		`egress: [{namespaces: [shop], destinations: [example.com]}]`:             `"shop" is not served`,
		`egress: [{namespaces: ["*"], destinations: ["https://example.com"]}]`:    "destinations",
		`clusterScoped: [{namespaces: [shop], resources: [nodes]}]`:               `"shop" is not served`,
		`clusterScoped: [{namespaces: ["*"], resources: [secrets]}]`:              "resources",
		`rbac: {extraRules: [{apiGroups: [a], resources: [b], verbs: [update]}]}`: "verbs",
	} {
		_, err := cluster.RenderChart(t.Context(), localcluster.Release{Values: values})
		if err == nil {
			t.Errorf("%s: accepted", values)
		} else if _, message, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(message, want) {
			t.Errorf("%s: %q does not name %s", values, message, want)
		}
	}
}

func TestUninstallKeepsTheCRDs(t *testing.T) {
	for values, want := range map[string]string{"": "keep", "crds: {keep: false}": ""} {
		objects := render(t, values)
		for _, name := range []string{"mcpresources.mcpres.dev", "mcphistories.mcpres.dev"} {
			crd := find[metav1.PartialObjectMetadata](t, objects, "CustomResourceDefinition", name)
			if got := crd.Annotations["helm.sh/resource-policy"]; got != want {
				t.Errorf("%q: the policy of %s is %q", values, name, got)
			}
		}
	}
}

func TestKustomizationHoldsTheChartsObjects(t *testing.T) {
	manifests, err := cluster.Kubectl(t.Context(), "kustomize", filepath.Join(cluster.Root, "config/default"))
	check(t, err)
	objects, err := localcluster.DecodeYAML(manifests)
	check(t, err)
	names := func(objects []*unstructured.Unstructured) map[string]bool {
		set := map[string]bool{"Namespace//mcpres-system": true}
		for _, object := range objects {
			set[object.GetKind()+"/"+object.GetNamespace()+"/"+object.GetName()] = true
		}
		return set
	}
	if diff := cmp.Diff(names(render(t, "")), names(objects)); diff != "" {
		t.Error(diff)
	}
}
