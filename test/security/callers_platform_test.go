package security_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/resource/expose"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// createForNow creates objects that other tests must not see, and deletes them when this one ends.
func createForNow[T client.Object](t *testing.T, objects ...T) {
	t.Helper()
	for _, object := range objects {
		harness.Check(t, harness.Cluster.Client.Create(t.Context(), object))
		t.Cleanup(func() { harness.Check(t, harness.Cluster.Client.Delete(context.Background(), object)) })
	}
}

// It is not parallel, because it writes cluster-scoped objects and into kube-system.
func TestEachCallerAgainstThePlatform(t *testing.T) {
	own, other := harness.NewNamespace(t), harness.NewNamespace(t)
	_, err := harness.Cluster.InstallChart(t.Context(), localcluster.Release{Name: "platform", Served: []string{"kube-system"}, Values: `
clusterScoped: [{namespaces: [kube-system], resources: ["*"]}]
serviceAccount: {create: false, name: mcpres}
admissionPolicy: {enabled: false}
rbac: {aggregate: false}`})
	harness.Check(t, err)
	s := start(t, "--rate-limit=0", "--cluster-scoped=*=*", "--namespaces=kube-system,"+own.Name+","+other.Name)
	objects, err := localcluster.DecodeYAML(fmt.Sprintf(`
apiVersion: v1
kind: Node
metadata: {name: dead-node, annotations: {pods: %[1]s/tenant-pod}}
status:
  conditions: [{type: Ready, status: Unknown}, {type: KernelDeadlock, status: "True", message: tenant-process is blocked}]
  images: [{names: [tenant-image]}]
  volumesInUse: [tenant-volume]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: dead-webhook}
webhooks:
  - name: hook.%[1]s.svc
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: {service: {namespace: %[1]s, name: tenant-service}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
---
apiVersion: v1
kind: Pod
metadata: {name: system-pod, namespace: kube-system}
spec: {containers: [{name: main, image: app, envFrom: [{configMapRef: {name: system-config}}]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: mcpres-cluster-reader, namespace: kube-system}
rules: [{apiGroups: [mcpres.dev], resources: [mcpresources/content], verbs: [get], resourceNames: [cluster-problems, cluster-changes, cluster-nodes]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: mcpres-cluster-reader, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcpres-cluster-reader}
subjects: [{kind: ServiceAccount, namespace: %[2]s, name: team}, {kind: ServiceAccount, namespace: %[2]s, name: platform-only}]`, other.Name, own.Name))
	harness.Check(t, err)
	createForNow(t, objects...)
	createForNow(t, expose.Cluster(nil).Wanted...)
	for _, namespace := range []string{"kube-system", own.Name, other.Name} {
		createForNow(t, expose.Namespace(namespace, nil, nil).Wanted...)
		s.await(t, "problems://"+namespace)
	}
	// A tenant cannot publish the platform itself, even where every namespace has the grant.
	own.Declare("own-platform", "source: {problems: {include: [cluster]}}")
	own.Declare("last", "source: {inline: {text: last}}")
	s.await(t, "mcp://"+own.Name+"/last")

	home := &site{Namespace: own, Operator: s.Operator, client: s.client}
	for _, caller := range []struct {
		account
		readsOwn, readsPlatform bool
	}{
		{home.reader(t, "team"), true, true}, {home.reader(t, "unshared"), true, false},
		{home.account(t, "platform-only"), false, true}, {home.account(t, "nobody"), false, false},
	} {
		t.Run(caller.name, func(t *testing.T) {
			w := s.connect(t, harness.Modern, caller.token)
			inOwn := func() *harness.Reply { return tool(t, w, "find_problems", object{"namespace": own.Name}) }
			hidden := []string{other.Name, "tenant-", "system-pod", "system-config"}
			if caller.readsPlatform {
				awaitReply(t, inOwn, "dead-webhook has no backend")
				awaitReply(t, func() *harness.Reply { return read(t, w, "node://kube-system/dead-node") }, "KernelDeadlock")
				if body := tool(t, w, "find_problems", object{}).Body; strings.Count(body, "Node dead-node is NotReady") != 1 {
					t.Errorf("want one entry for the node: %s", body)
				}
			} else {
				hidden = append(hidden, "dead-", "the platform")
			}
			if body := inOwn().Body; strings.Contains(body, "resource that you may read") == caller.readsOwn {
				t.Errorf("the answer misstates whether the namespace was checked: %s", body)
			}
			replies := []*harness.Reply{
				inOwn(), tool(t, w, "find_problems", object{}), tool(t, w, "find_problems", object{"namespace": "kube-system"}),
				tool(t, w, "list_changes", object{}), tool(t, w, "list_changes", object{"namespace": own.Name}),
				tool(t, w, "list_resources", object{}), tool(t, w, "search_resources", object{"query": "e"}), w.Call(t, "resources/list", nil),
			}
			for _, uri := range []string{
				"problems://kube-system/cluster", "changes://kube-system/cluster", "problems://kube-system", "changes://kube-system", "mcp://" + own.Name + "/own-platform",
			} {
				replies = append(replies, read(t, w, uri))
			}
			node := read(t, w, "node://kube-system/dead-node")
			if node.Body = strings.ReplaceAll(node.Body, "node://kube-system/dead-node", ""); (node.Error == nil) != caller.readsPlatform {
				t.Errorf("reading the node gives %s", node.Body)
			}
			for _, reply := range append(replies, node) {
				for _, word := range hidden {
					if strings.Contains(reply.Body, word) {
						t.Errorf("%q is shown: %s", word, reply.Body)
					}
				}
			}
		})
	}
}
