package dependencies

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/testing/golden"
)

// shop returns web, which may call the others. The Service db is headless, and vault is outside the selector.
func shop() (t *Topology, web *Workload) {
	t = &Topology{Namespace: "shop", KnowsServices: true, Similar: func(a, b string) bool { return strings.HasPrefix(b, a) }}
	for i, s := range []struct {
		name         string
		port, target int32
	}{{"web", 80, 8080}, {"cart", 80, 8080}, {"db", 5432, 5432}, {"redis", 6379, 6379}, {"search", 9200, 9200}, {"vault", 8200, 8200}, {"billing", 0, 0}} {
		w := &Workload{Key: Key{"Deployment", s.name}, Labels: map[string]string{"app": s.name}, IPs: []string{fmt.Sprint("10.1.0.", i)}}
		t.Workloads = append(t.Workloads, w)
		t.Services = append(t.Services, &Service{
			Name: s.name, Backends: []*Workload{w}, Pods: 2, Ready: 2, Targets: map[int32]Port{s.port: {s.target, "main"}},
			Spec: &corev1.ServiceSpec{Selector: w.Labels, ClusterIP: fmt.Sprint("10.96.0.", i), Ports: []corev1.ServicePort{{Port: s.port}}},
		})
	}
	t.Service("db").Spec.ClusterIP, t.Service("search").Ready = corev1.ClusterIPNone, 0
	t.Service("redis").Spec.Ports = append(t.Service("redis").Spec.Ports, corev1.ServicePort{Port: 9121}, corev1.ServicePort{Port: 26379})
	t.Service("redis").Declared, t.Service("redis").Targets[9121], t.Service("redis").Targets[26379] = []int32{6379}, Port{Number: 9121}, Port{Name: "sentinel"}
	t.Service("vault").Hidden, t.Service("vault").Backends = true, nil
	*t.Service("billing") = Service{Name: "billing", Spec: &corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "ledger.payments.svc.cluster.local"}}
	return t, t.Workloads[0]
}

// A case is "=== TITLE", a testCase as YAML, "-->" and the answer.
type testCase struct {
	corev1.Container `json:",inline"`

	// Values are env values in short. ConfigMap is mounted whole.
	Values    map[string]string                         `json:"values"`
	ConfigMap map[string]string                         `json:"configMap"`
	Policies  map[string]networkingv1.NetworkPolicySpec `json:"policies"`
	Errors    []string                                  `json:"errors"`
}

func (c testCase) answer() string {
	t, web := shop()
	for name, value := range c.Values {
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
	}
	for name, spec := range c.Policies {
		t.Policies = append(t.Policies, Policy{Name: name, Spec: &spec, Hidden: name == "hidden"})
	}
	config, _ := ReadPod(&corev1.PodSpec{Containers: []corev1.Container{c.Container}}, map[string][]string{"settings": {""}})
	mentions, _ := ReadConfigMap(c.ConfigMap)
	redactor, _ := redact.New(true, []string{`https://private\S*`})
	t.Configure(web, config, map[string][]Mention{"settings": mentions}, redactor.WithValues("known-value"))

	var out strings.Builder
	describe := func(indent string, calls []Call) {
		for _, call := range calls {
			if out.WriteString(indent + t.Check(web, call).Text); t.IsElsewhere(call) {
				out.WriteString(" [" + call.Namespace + "/" + call.Name + "]")
			}
			out.WriteString("\n")
		}
	}
	if c.Errors == nil {
		describe("", web.Calls)
	}
	for _, text := range c.Errors {
		out.WriteString(text + "\n")
		describe("  ", t.NamedIn(web, text))
	}
	return out.String()
}

func TestCalls(t *testing.T) {
	const path = "testdata/calls.txt"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, text := range strings.Split(strings.ReplaceAll(string(data), "\r\n", "\n"), "=== ")[1:] {
		question, want, _ := strings.Cut(text, "-->\n")
		title, input, _ := strings.Cut(question, "\n")
		var c testCase
		if err := yaml.UnmarshalStrict([]byte(input), &c); err != nil {
			t.Fatalf("%s: %v", title, err)
		}
		got := c.answer()
		// -update must not be able to accept a credential.
		if strings.Contains(got, "hunter") || strings.Contains(got, "known-value") || !*golden.Update && strings.TrimSpace(got) != strings.TrimSpace(want) {
			t.Errorf("%s:\ngot\n%s\nwant\n%s", title, got, want)
		}
		fmt.Fprintf(&all, "=== %s-->\n%s\n", question, got)
	}
	if *golden.Update {
		if err := os.WriteFile(path, []byte(strings.TrimSuffix(all.String(), "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRoles(t *testing.T) {
	var rbac RBAC
	if err := yaml.UnmarshalStrict([]byte(`
Bindings:
  - {metadata: {name: flags, namespace: shop, labels: {team: a}}, roleRef: {kind: Role, name: flags}, subjects: [{kind: ServiceAccount, name: web}]}
  - {metadata: {name: old, namespace: shop}, roleRef: {kind: Role, name: gone}, subjects: [{kind: User, name: "system:serviceaccount:shop:web"}]}
  - {metadata: {name: all, namespace: shop}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: Group, name: "system:serviceaccounts:shop"}]}
  - {metadata: {name: theirs, namespace: shop, labels: {team: a}}, roleRef: {kind: Role, name: flags}, subjects: [{kind: ServiceAccount, name: web, namespace: other}]}
Roles:
  - {metadata: {name: flags}, rules: [{verbs: [get, list], apiGroups: [""], resources: [configmaps], resourceNames: [flags]}]}`), &rbac); err != nil {
		t.Fatal(err)
	}
	for selector, want := range map[string]string{
		"": `RoleBinding flags binds ServiceAccount web to Role flags, which allows get, list on configmaps named flags
RoleBinding old binds ServiceAccount web to Role gone, which does not exist
RoleBinding all binds ServiceAccount web to ClusterRole view`,
		"team=a": "RoleBinding flags binds ServiceAccount web to Role flags",
		"team=b": "no RoleBinding within the selector names ServiceAccount web (ClusterRoleBindings were not checked)",
	} {
		parsed, _ := labels.Parse(selector)
		if got := strings.Join(rbac.Describe("web", parsed), "\n"); got != want {
			t.Errorf("with the selector %q:\ngot\n%s\nwant\n%s", selector, got, want)
		}
	}
}

// Whatever a password is made of, no part of it is taken for a host.
func FuzzAPasswordIsNoHost(f *testing.F) {
	for _, password := range []string{"hunter", "hunter:22", "a@hunter:22/", "x/hunter.svc", "a,hunter:22,", "http://hunter", "#?hunter"} {
		f.Add(password)
	}
	f.Fuzz(func(t *testing.T, password string) {
		if strings.ContainsAny(password, " \t\r\n\f") {
			return // It would end the URL.
		}
		if found := candidates("DB_URL", "postgres://app:"+password+"@db:5432"); len(found) != 1 || found[0].Address != (Address{"db", 5432}) {
			t.Errorf("%q gives %v", password, found)
		}
	})
}
