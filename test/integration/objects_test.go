package integration_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/test/internal/harness"
)

const anyObject = `uri: 'object://NS/{kind}/{name}', source: {object: {kind: $(kind), name: $(name)}}`

// words drops a table's alignment.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

func claim(name, annotations string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, annotations: {%s}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, name, annotations)
}

func refusal(t *testing.T, c *harness.Client, tool string, arguments args) string {
	t.Helper()
	text, isError := c.Tool(tool, arguments)
	if !isError {
		t.Errorf("%s %v is no error: %s", tool, arguments, text)
	}
	return text
}

func TestListObjectsCountsAndFilters(t *testing.T) {
	o, ns, other := harness.Start(t), harness.NewNamespace(t), harness.NewNamespace(t)
	ns.Pod("web-1", "app", "web")
	ns.Pod("web-2", "app", "web")
	ns.Put(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "db"}}}})
	other.Pod("mail")
	const token = "k3Jx9vQz7LmN2pR8sT4w"
	ns.Secret("api", "token", token)
	ns.Apply(claim("data", "backup: daily, note: 'uses "+token+"', db-password: hunter2hunter2"))
	ns.Apply(claim("scratch", ""))
	ns.Serve("objects", anyObject)
	ns.Serve("again", `uri: 'pods://NS', source: {object: {kind: pod, selector: {}}}`)
	other.Serve("objects", anyObject)
	c := o.Connect(t, harness.Modern)
	list := func(arguments args) string {
		t.Helper()
		arguments["namespace"] = ns.Name
		return words(succeeds(t, c, "list_objects", arguments))
	}

	for _, kind := range []string{"pods", "Pod", " po", "pods.v1."} {
		contains(t, list(args{"kind": kind}), "3 Pods: 2 Running, 1 Pending. NAMESPACE NAME READY STATUS RESTARTS AGE IP NODE", " web-1 1/1 Running 0 ")
	}
	contains(t, succeeds(t, c, "list_objects", args{"kind": "pods"}), "4 Pods: 3 Running", other.Name)
	contains(t, list(args{"kind": "pods", "selector": "app=web"}), "2 Pods: 2 Running.")
	contains(t, list(args{"kind": "deployments.apps"}), "0 Deployments.")
	contains(t, list(args{"kind": "pvc", "annotation": "backup"}), "1 PersistentVolumeClaim:", " data Pending", " daily")
	contains(t, list(args{"kind": "pvc", "annotation": "backup=weekly"}), "0 PersistentVolumeClaims.")

	// A filter sees only redacted values, so it cannot confirm a guess.
	contains(t, list(args{"kind": "pvc", "annotation": "note"}), "uses [REDACTED]")
	lacks(t, list(args{"kind": "pvc", "annotation": "db-password"}), "hunter2")
	for _, guess := range []string{"note=uses " + token, "db-password=hunter2hunter2"} {
		contains(t, list(args{"kind": "pvc", "annotation": guess}), "0 PersistentVolumeClaims.")
	}

	for want, arguments := range map[string]args{
		"kind is required":           {},
		"Did you mean pods?":         {"kind": "podz"},
		"names and keys of Secrets":  {"kind": "secrets"},
		"must be a label selector":   {"kind": "pods", "selector": "a=b=c"},
		"You may read those of: ":    {"kind": "pods", "namespace": "absent"},
		`serves the kind "pods.apps`: {"kind": "pods.apps"},
	} {
		contains(t, refusal(t, c, "list_objects", arguments), want)
	}
	contains(t, o.Log(), `"uri":"object://`+ns.Name+`/{kind}/{name}"`, `"query":"pvc"`)

	lacks(t, succeeds(t, c, "list_resources", args{"namespace": other.Name}), ns.Name)
	lacks(t, succeeds(t, c, "search_resources", args{"namespace": other.Name, "query": "kind: pod"}), ns.Name)
	contains(t, succeeds(t, c, "search_resources", args{"namespace": other.Name, "query": "kind: pod"}), "/pod/mail")
	for _, tool := range []string{"list_resources", "search_resources"} {
		arguments := args{"namespace": "absent"}
		if tool == "search_resources" {
			arguments["query"] = "x"
		}
		contains(t, refusal(t, c, tool, arguments), "nothing that you may read in the namespace absent")
	}

	stranger := connectAsStranger(t, o, ns)
	lacks(t, refusal(t, stranger, "list_objects", args{"kind": "pods"}), ns.Name, other.Name)
}

func connectAsStranger(t *testing.T, o *harness.Operator, ns harness.Namespace) *harness.Client {
	t.Helper()
	ns.Put(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "stranger"}})
	token, err := harness.Cluster.Token(t.Context(), ns.Name, "stranger", "mcpres")
	harness.Check(t, err)
	stranger, err := harness.Connect(t, o.URL, harness.Modern, token)
	harness.Check(t, err)
	return stranger
}

func TestListObjectsShowsNoMoreThanAReadWould(t *testing.T) {
	o := harness.Start(t)
	c := o.Connect(t, harness.Modern)
	for name, test := range map[string]struct {
		spec, narrower string
		arguments      args
		has, lacks     []string
	}{
		"a selector": {
			spec: `uri: 'o://NS/{name}', source: {object: {kind: pod, name: $(name), selector: {matchLabels: {app: web}}}}`,
			has:  []string{"1 Pod:", "web", "Not checked: objects outside"}, lacks: []string{"vault"},
		},
		"a fixed name": {spec: `source: {object: {apiVersion: v1, resource: pods, name: web}}`, has: []string{"1 Pod:", "Not checked"}, lacks: []string{"vault"}},
		"a pattern": {
			spec: `uri: 'o://NS/{name}', parameters: [{name: name, pattern: 'w.*'}], source: {object: {kind: pod, name: $(name)}}`,
			has:  []string{"1 Pod:", "Not checked"}, lacks: []string{"vault"},
		},
		"a narrower McpResource of the same URI": {
			spec: anyObject, narrower: `uri: 'object://NS/pod/vault', suspend: true, source: {object: {kind: pod, name: vault}}`,
			has: []string{"1 Pod:"}, lacks: []string{"vault"},
		},
		"fields": {
			spec: `source: {object: {kind: pod, selector: {}, fields: [spec.restartPolicy]}}`,
			has:  []string{"2 Pods. NAMESPACE NAME ", "serves only chosen fields"}, lacks: []string{"Running", "1/1"},
		},
		"labels that fields leave out": {
			spec: `source: {object: {kind: pod, selector: {}, fields: [status]}}`, arguments: args{"selector": "app=web"},
			has: []string{"0 Pods.", "2 Pods left out", "does not serve metadata.labels"},
		},
		"a redaction pattern that needs its key": {
			spec: `redact: {patterns: ['phase: (\w+)']}, source: {object: {kind: pod, selector: {}}}`,
			has:  []string{"web 1/1 [REDACTED]"}, lacks: []string{"Running"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			ns := harness.NewNamespace(t)
			ns.Pod("web", "app", "web")
			ns.Pod("vault", "app", "vault")
			if test.narrower != "" {
				ns.Declare("narrower", test.narrower)
				ns.Await("narrower", "Suspended")
			}
			ns.Serve("objects", test.spec)
			arguments := args{"namespace": ns.Name, "kind": "pods", "selector": test.arguments["selector"]}
			text := words(succeeds(t, c, "list_objects", arguments))
			contains(t, text, test.has...)
			lacks(t, text, test.lacks...)
		})
	}
}

func TestListObjectsHidesTheColumnsOfACustomResourceThatPointAtHiddenFields(t *testing.T) {
	ns := harness.NewNamespace(t)
	harness.Check(t, harness.Cluster.ApplyYAML(t.Context(), "", `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.tables.example.com}
spec:
  group: tables.example.com
  scope: Namespaced
  names: {plural: databases, singular: database, kind: Database, shortNames: [db]}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size}
    - {name: Hosts, type: string, jsonPath: .spec.hosts}
    - {name: Login, type: string, jsonPath: .spec.password}
    - {name: Mode, type: string, jsonPath: '.spec.env[0].value'}
    - {name: Key, type: string, jsonPath: .spec.template.stringData.key}
    - {name: All, type: string, jsonPath: .spec}
`))
	harness.Eventually(t, func() error {
		return harness.Cluster.ApplyYAML(t.Context(), ns.Name, `{apiVersion: tables.example.com/v1, kind: Database, metadata: {name: orders},
  spec: {size: 3, hosts: [a.example], password: opensesame, env: [{name: MODE, value: swordfish}], template: {kind: Secret, stringData: {key: letmein}}}}`)
	})
	o := harness.StartAs(t, harness.Cluster.Config)
	ns.Serve("databases", `source: {object: {apiVersion: tables.example.com/v1, resource: databases, selector: {}}}`)
	text := words(succeeds(t, o.Connect(t, harness.Modern), "list_objects", args{"kind": "db"}))
	contains(t, text, `1 Database. NAMESPACE NAME SIZE HOSTS LOGIN MODE KEY ALL `+ns.Name+` orders 3 ["a.example"] [REDACTED] [REDACTED] [REDACTED] [REDACTED]`)
}

func TestListObjectsCountsAllPagesOfALongList(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	for i := range 520 {
		harness.Check(t, harness.Cluster.Client.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: fmt.Sprintf("worker-%03d", i)},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "worker"}}},
		}))
	}
	ns.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader}}`)
	ns.Serve("objects", anyObject)
	c := o.Connect(t, harness.Modern)
	contains(t, succeeds(t, c, "list_objects", args{"kind": "pods"}), "520 Pods: 520 Pending.\n", "worker-000", "Left out to fit: ")

	contains(t, refusal(t, c, "list_objects", args{"kind": "roles"}), "No resource that you may read serves")
	ns.Serve("roles", `source: {object: {kind: role, selector: {}, include: [rbac]}}`)
	contains(t, succeeds(t, c, "list_objects", args{"kind": "roles"}), "1 Role.", "reader")
}
