package history

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/testing/golden"
)

func including(extras string) string { return "{source: {changes: {include: [" + extras + "]}}}" }

func (s *scene) about(index int, refs ...Ref) string {
	s.t.Helper()
	result, err := s.reader(index).About(s.t.Context(), refs, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return layOut(result)
}

func node(spec, ready, heartbeat string) string {
	return fmt.Sprintf(`{kind: Node, metadata: {name: n1, labels: {team: tenant}, annotations: {beat: %q}}, spec: {%s},
  status: {nodeInfo: {kubeletVersion: v1.34.0}, volumesInUse: [tenant-data], conditions: [{type: Ready, status: %q, message: %[1]q}]}}`, heartbeat, spec, ready)
}

func webhook(policy, namespace string) string {
	return fmt.Sprintf(`{kind: ValidatingWebhookConfiguration, metadata: {name: policy}, webhooks: [{name: check, failurePolicy: %s,
  clientConfig: {service: {namespace: %s, name: %[2]s}}, namespaceSelector: {matchLabels: {name: %[2]s}}}]}`, policy, namespace)
}

func TestThePlatform(t *testing.T) {
	s := newScene(t, including("cluster"), plain)
	// An object of a namespaced kind comes once for each way in which it is recorded.
	write := func(manifest string) {
		s.write(manifest)
		kind, object := s.parse(manifest)
		object.SetNamespace(metav1.NamespaceSystem)
		s.put(marked(kind), object, s.now)
	}
	s.write(node("", "True", "1"), node("", "True", "2"),
		node("unschedulable: true, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]", "True", "3"),
		node("taints: [{key: gpu, value: a100, effect: NoExecute}]", "True", "4"), node("taints: [{key: gpu, value: a100, effect: NoExecute}]", "Unknown", "5"),
		webhook("Ignore", "tenant-a"), webhook("Fail", "tenant-b"),
		`{kind: StorageClass, metadata: {name: fast}, provisioner: ebs, parameters: {csi.storage.k8s.io/provisioner-secret-namespace: tenant}}`,
		`{kind: APIService, metadata: {name: v1.metrics}, spec: {service: {namespace: kube-system, name: metrics}}, status: {conditions: [{type: Available, status: "False"}]}}`)
	write(configMap("coredns", `Corefile: "errors\nforward . 10.0.0.2\n"`))
	write(configMap("coredns", `Corefile: "errors\nforward . 10.0.0.3\n"`))
	write(configMap("tenant-roles", "a: b"))
	write(strings.Replace(deployment("image: coredns:1.12"), "name: web", "name: web, labels: {k8s-app: kube-dns}", 1))
	s.write(crashed("web-5d8f7-x1", 14, "cannot resolve db.tenant"))
	s.erase(node("", "Unknown", "6"))
	golden.Check(t, "testdata/platform.golden", s.read(0))
	lacks(t, s.read(0), "tenant")
	lacks(t, s.read(1), "Node", "Webhook", "StorageClass")
	if len(s.history.Owners) != 1 || s.history.Owners[0] != s.resources[1].UID {
		t.Errorf("an earlier release would show the whole namespace to %v", s.history.Owners)
	}
}

func TestAHeartbeatInAGapIsNoChange(t *testing.T) {
	s := newScene(t, including("cluster"))
	s.write(node("", "True", "1"))
	s.takeOver(node("", "True", "2"))
	s.wantEntries("Node n1 created: kubeletVersion v1.34.0")
}

func TestRolesAndBindings(t *testing.T) {
	s := newScene(t, including("rbac"), plain)
	role := func(verbs string) string {
		return `{kind: Role, metadata: {name: reader}, rules: [{apiGroups: [""], resources: [secrets, configmaps], verbs: [` + verbs + `]}]}`
	}
	binding := func(name, subjects string) string {
		return `{kind: RoleBinding, metadata: {name: ` + name + `, namespace: shop}, roleRef: {kind: Role, name: reader}, subjects: [` + subjects + `]}`
	}
	s.write(role("get, list"), binding("web", "{kind: ServiceAccount, name: web, namespace: shop}, {kind: User, name: ann}"), role("get"),
		binding("web", "{kind: ServiceAccount, name: cart, namespace: shop}"), binding("guest", "{kind: ServiceAccount, name: web, namespace: other}"))
	s.erase(binding("web", ""))
	golden.Check(t, "testdata/rbac.golden", s.read(0)+"\nOf the ServiceAccount web:\n"+s.about(0, Ref{"ServiceAccount", "web"}))
	lacks(t, s.read(1)+s.about(1, Ref{"ServiceAccount", "web"}), "Role")
}

// helm reports a version of a revision's Secret.
func (s *scene) helm(revision int, status string) kubewatch.Meta {
	s.now, s.version = s.now.Add(time.Second), s.version+1
	secret := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		UID: types.UID(strconv.Itoa(revision)), ResourceVersion: strconv.Itoa(s.version), CreationTimestamp: metav1.NewTime(s.now),
		Labels: map[string]string{"name": "shop", "version": strconv.Itoa(revision), "status": status},
	}}
	s.applyHelm(helmUpdate{secret: secret}, s.now)
	return secret
}

func charted(kind, name, version, fields string) string {
	return fmt.Sprintf(`{kind: %s, metadata: {name: %s, annotations: {meta.helm.sh/release-name: shop},
  labels: {app: %[2]s, helm.sh/chart: shop-%s, app.kubernetes.io/version: %[3]q}}, %s}`, kind, name, version, fields)
}

func TestReleases(t *testing.T) {
	s := newScene(t, including("releases"), plain, `{source: {changes: {include: [releases], selector: {matchLabels: {app: web}}}}}`,
		`{source: {changes: {include: [releases], omit: [secrets]}}}`)
	objects := func(version, pool string) []string {
		return []string{
			charted("ConfigMap", "settings", version, "data: {POOL: '"+pool+"'}"), charted("ServiceAccount", "web", version, "automountServiceAccountToken: false"),
			charted("Deployment", "web", version, "spec: {template: {metadata: {labels: {helm.sh/chart: shop-"+version+", app.kubernetes.io/version: '"+version+"'}}}}"),
		}
	}
	s.helm(1, "pending-install")
	s.write(objects("1.0.0", "20")...)
	s.helm(1, "deployed")
	s.helm(2, "pending-upgrade")
	// Here the outcome overtakes the objects.
	s.version += 10
	s.helm(2, "deployed")
	s.helm(1, "superseded")
	s.version -= 10
	s.write(objects("1.1.0", "0")...)
	s.version += 10
	s.write(charted("ConfigMap", "settings", "1.1.0", "data: {POOL: '1'}"))
	s.applyHelm(helmUpdate{secret: s.helm(3, "pending-upgrade"), deleted: true}, s.now)
	stuck := s.helm(4, "pending-rollback")
	before := s.read(0)
	s.takeOver(append(objects("1.1.0", "0")[1:], charted("ConfigMap", "settings", "1.1.0", "data: {POOL: '1'}"))...)
	s.applyHelm(helmUpdate{all: []kubewatch.Meta{stuck}}, s.now)
	if after := s.read(0); strings.Count(after, "Helm release") != strings.Count(before, "Helm release") {
		t.Errorf("a new leader shows:\n%s", after)
	}
	golden.Check(t, "testdata/releases.golden", before+"\nWithout the extra:\n"+s.read(1)+"\nWithin a selector:\n"+s.read(2)+
		"\nOf the ConfigMap:\n"+s.about(0, Ref{"ConfigMap", "settings"}))
	lacks(t, s.read(1)+s.read(3), "Helm", "revision")
}

func TestThePodsOfARollout(t *testing.T) {
	s := newScene(t, `{source: {changes: {include: [operators], kinds: [{apiVersion: argoproj.io/v1alpha1, resource: rollouts}]}}}`, plain)
	rollout := strings.NewReplacer("Deployment", "Rollout", "name: web", `name: web, annotations: {rollout.argoproj.io/revision: "1"}`)
	ofRollout := strings.NewReplacer("pod-template-hash", rolloutHashLabel)
	s.write(rollout.Replace(deployment("image: shop:v6")), strings.Replace(rollout.Replace(deployment("image: shop:v7")), `"1"`, `"2"`, 1),
		ofRollout.Replace(crashed("web-5d8f7-x1", 3, "no route")), ofRollout.Replace(crashed("web-5d8f7-x2", 4, "no route")))
	golden.Check(t, "testdata/rollout.golden", s.about(0, Ref{argoRollouts, "web"})+"\nWithout the kind:\n"+s.read(1))
}

// find reports the result of a check after some time. Each problem is Critical, and of a Deployment.
func (s *scene) find(after time.Duration, c check, names ...string) {
	s.now, c.patience = s.now.Add(after), 10*time.Second
	if c.found == nil {
		c.found = &report.Report{}
	}
	for _, name := range names {
		c.found.Problems = append(c.found.Problems, report.Problem{
			Code: "ReplicasUnhealthy", Severity: report.Critical, Object: report.Object{Kind: kube.Deployment.Name, Name: name},
			Summary: "has 0 of 2 pods ready", Evidence: []report.Evidence{{Text: "Secret db does not exist"}},
		})
	}
	s.applyCheck(c, s.now)
}

func TestProblems(t *testing.T) {
	s := newScene(t, including("problems"), plain, `{source: {changes: {include: [problems], omit: [secrets]}}}`)
	s.find(time.Minute, check{}, "web")
	for range 20 {
		s.find(time.Minute, check{}, "web", "flapping")
		s.find(time.Minute, check{}, "web")
		s.find(time.Minute, check{}, "web")
	}
	s.find(time.Hour, check{}, "web", "short")
	// None of these is an end: a moment's absence, a failed watch, and a cause that has become unreadable.
	s.find(time.Second, check{})
	s.find(time.Second, check{}, "web", "short")
	s.applyCheck(check{after: s.now}, s.now)
	for range 2 {
		s.find(time.Minute, check{found: &report.Report{Coverage: report.Coverage{Gaps: []report.Gap{{Reason: report.Unreadable, What: "Pods"}}}}})
	}
	stopped := s.now
	s.takeOver()
	s.find(0, check{after: stopped}, "web", "late")
	s.find(time.Minute, check{}, "web", "late")
	s.find(time.Minute, check{}, "late")
	s.find(time.Minute, check{}, "late")

	at := began.Add(30 * time.Minute)
	result, err := s.reader(0).All(t.Context(), Filter{Limit: 1 << 20, Since: at.Add(-time.Minute), Until: at})
	if err != nil {
		t.Fatal(err)
	}
	text := s.read(0) + "\nAt 10:30:\n" + result.Text() + "\nWithout Secrets:\n" + s.read(2)
	lacks(t, s.read(1), "Problem", "problems")
	lacks(t, s.read(2), "Secret db")

	s.now = s.now.Add(2 * retention)
	s.record(s.now)
	s.declare(plain)
	s.declare(including("problems"))
	golden.Check(t, "testdata/problems.golden", text+"\nTwo weeks later, after a time without the extra:\n"+s.read(0))
}

func TestLastLines(t *testing.T) {
	s := newScene(t, including("lastlogs"), plain, `{source: {changes: {include: [lastlogs], omit: [logs]}}}`)
	var requests []logRequest
	s.fetchLog = func(request logRequest) bool {
		requests = append(requests, request)
		return true
	}
	s.write(deployment("image: shop:v6"))
	for i := range 50 {
		s.write(crashed(fmt.Sprint("web-5d8f7-x", i), 2+i, ""))
	}
	if len(requests) != 1 {
		t.Fatalf("50 similar crashes led to %d fetches", len(requests))
	}
	log := []string{"\x1b[31mpanic: cannot log in with marigold-hyacinth\x1b[0m", ""}
	for i := range 30 {
		log = append(log, fmt.Sprintf("\tmain.go:%d %s", i, strings.Repeat("frame ", i*i/15)))
	}
	s.putLog(lastLog{End: requests[0].end.ID, Lines: s.rules.LastLines(log)})
	s.write(secret("db", "password", "marigold-hyacinth"))
	golden.Check(t, "testdata/lastlines.golden", s.read(0))
	lacks(t, s.stored(), "marigold")
	lacks(t, s.read(1)+s.read(2), "panic", "main.go")
}

// An earlier release that leads for a while rewrites the history without the fields that it does not know.
func TestEntriesThatAnEarlierReleaseHasEmptiedAreDropped(t *testing.T) {
	s := newScene(t, including("problems, releases"))
	s.find(time.Minute, check{}, "web")
	s.helm(1, "deployed")
	for i := range s.history.Entries {
		s.history.Entries[i].Problem, s.history.Entries[i].Release = nil, nil
	}
	s.write(configMap("app", "a: b"))
	s.wantEntries(`ConfigMap app created: a "b"`)
}
