package changes

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestContract(t *testing.T) {
	for _, store := range []string{"in the cluster", "in memory"} {
		t.Run(store, func(t *testing.T) {
			s := newShop(t, configMap("app", "20"))
			resource := s.declare("changes", plain)
			reader := s.replica(resource)
			leader := s.replica(resource)
			if store == "in memory" {
				leader.Manager = history.New(t.Context(), history.Options{Cluster: s.Watches, Secrets: s.Secrets, Store: history.InMemory(), Served: func(string) bool { return true }, Batch: batch})
				leader.Manager.Apply(resource)
				reader = leader
			}
			leader.lead()
			sourcetest.Run(t, sourcetest.Case{
				Kind: Kind(reader.Manager), Resource: resource, Want: "No changes.", Listed: true,
				Change: func(*testing.T) { s.set("app", "0") }, WantChanged: `k "20" -> "0"`,
				Cluster: s.Watches, Plant: func(_ *testing.T, text string) { s.set("planted", text) },
			})
		})
	}
}

func TestInvalidSpecs(t *testing.T) {
	for spec, says := range map[string]string{
		`kinds: [{apiVersion: mcpres.dev/v1beta1, resource: mcphistories}]`: "never served",
		`kinds: [{apiVersion: v1, resource: secrets}]`:                      "write a group and version",
		`selector: {matchLabels: {"a b": c}}`:                               "spec.source.changes.selector",
	} {
		_, err := sourcetest.Build(t.Context(), Kind(nil), kindtest.Resource(t, "shop", "source: {changes: {"+spec+"}}"))
		kindtest.Fails(t, err, v1alpha1.ReasonInvalidParameter, says)
	}
}

const checkout = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: checkout, labels: {app: checkout}}, spec: {replicas: 1, selector: {matchLabels: {app: checkout}},
  template: {metadata: {labels: {app: checkout}}, spec: {containers: [{name: main, image: "shop:v6", env: [{name: TIMEOUT, value: 30s}]}]}}}}`

func TestWhatKubectlDoes(t *testing.T) {
	s := newShop(t, checkout, `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: marigold}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {selector: {app: checkout}, ports: [{port: 80}]}}`,
		`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: custom}, spec: {holderIdentity: a}}`)
	pods, err := kindtest.Cluster.Kubelet.RunDeployment(t.Context(), s.Name, "checkout")
	s.must(err)
	resource := s.declare("changes", `{redact: {env: Sensitive}, source: {changes: {kinds: [
  {apiVersion: coordination.k8s.io/v1, resource: leases}, {apiVersion: example.com/v1, resource: widgets}]}}}`)
	r := s.replica(resource)
	r.record(resource)
	for _, command := range []string{
		`patch secret/db --patch {"stringData":{"password":"hyacinth"}}`,
		"set env deployment/checkout TIMEOUT=30ms OLD=marigold NEW=hyacinth",
		"scale deployment/checkout --replicas=3",
		"scale deployment/checkout --replicas=0",
		"delete service/front",
		`patch lease/custom --patch {"spec":{"holderIdentity":"b"}}`,
	} {
		_, err := kindtest.Cluster.Kubectl(t.Context(), append(strings.Fields(command), "--namespace", s.Name)...)
		s.must(err)
	}
	s.must(pods[0].Container("main").Restart(t.Context()))
	s.must(pods[0].Delete(t.Context()))
	for _, want := range []string{
		"Secret db, by kubectl-patch: key password changed\n",
		`Deployment checkout, by kubectl-set: containers[main].env[NEW].value added; containers[main].env[OLD].value added; containers[main].env[TIMEOUT].value "30s" -> "30ms"`,
		"Deployment checkout, by kubectl: replicas 1 -> 3\n",
		"Deployment checkout: replicas 3 -> 0\n", // Kubernetes takes this for the removal of a field, which has no manager.
		"Service front deleted. It had ports[0].port 80; ports[0].targetPort 80; selector.app checkout\n",
		"Lease custom, by kubectl-patch: holderIdentity a -> b\n",
		"Deployment checkout: pod " + pods[0].Name + " container main ended: Error (1)\n",
		"widgets.example.com (their changes are not being recorded)",
	} {
		r.await(resource, want)
	}

	kindtest.Holds(t, s.storedText(), "30ms")
	kindtest.Lacks(t, s.storedText(), "marigold", "hyacinth", "bWFyaWdvbGQ", "aHlhY2ludGg")
	if writes := r.Proxy.Count(func(request localcluster.Request) bool {
		return request.Method != http.MethodGet && !strings.Contains(request.Path, "/namespaces/"+s.lease.Namespace+"/mcphistories")
	}); writes > 0 {
		t.Errorf("%d writes were not of the history", writes)
	}
}

func TestQuery(t *testing.T) {
	s := newShop(t)
	resource := s.declare("changes", plain)
	r := s.replica(resource)
	r.record(resource)
	s.set("orders", "1")
	s.set("payments", "1")
	r.await(resource, "payments")
	query := func(query source.Query) source.Content {
		content, err := r.source(resource).Query(t.Context(), nil, query)
		s.must(err)
		return content
	}
	sourcetest.Eventually(t, func() error {
		if text := query(source.Query{Name: "PAY", Since: time.Hour}).Data; !strings.Contains(text, "ConfigMap payments") || strings.Contains(text, "orders") {
			return fmt.Errorf("by name: %s", text)
		}
		return nil
	})
	kindtest.Holds(t, query(source.Query{Since: time.Nanosecond}).Data, "No changes.")

	kindtest.Lacks(t, query(source.Query{Until: time.Hour}).Data, "ConfigMap")

	all, cut := query(source.Query{}), query(source.Query{Limit: 1})
	kindtest.Holds(t, cut.Data, "ConfigMap payments", "Left out to fit: 1 more")
	if all.Truncated || !cut.Truncated {
		t.Errorf("truncated: %v and %v", all.Truncated, cut.Truncated)
	}
}

func TestAReadDoesNotLagWithItsWatch(t *testing.T) {
	s := newShop(t, configMap("app", "1"))
	resource := s.declare("changes", plain)
	leader, follower := s.replica(resource), s.replica(resource)
	leader.record(resource)
	follower.await(resource, "No changes.")
	defer follower.Proxy.HoldWatches()()
	s.set("app", "2")
	if want, got := leader.await(resource, `-> "2"`), kindtest.Read(t, follower.source(resource), nil).Data; got != want {
		t.Errorf("the follower reads:\n%s", got)
	}
}

func TestWritesAreBatchedAndPaced(t *testing.T) {
	s := newShop(t)
	resource := s.declare("changes", plain)
	r := s.replica(resource)
	began := time.Now()
	r.record(resource)
	busy := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: "busy"}}
	configMaps := s.Watches.Clientset.CoreV1().ConfigMaps(s.Name)
	_, err := configMaps.Create(t.Context(), busy, metav1.CreateOptions{})
	for i := 0; i < 200 && err == nil; i++ {
		busy.Data = map[string]string{"k": fmt.Sprint(i)}
		_, err = configMaps.Update(t.Context(), busy, metav1.UpdateOptions{})
	}
	s.must(err)
	kindtest.Holds(t, r.await(resource, `"198" -> "199"`), "(the last of 196 since ")
	writes := r.Proxy.Count(func(request localcluster.Request) bool { return request.Method != http.MethodGet })
	if most := 6 + int(time.Since(began)/(5*batch)); writes > most {
		t.Errorf("%d writes, and at most %d are allowed", writes, most)
	}
}

func TestAWatchThatCannotResumeLeavesAGap(t *testing.T) {
	s := newShop(t, configMap("app", "1"), configMap("gone", "1"))
	resource := s.declare("changes", plain)
	r := s.replica(resource)
	r.record(resource)
	release := r.Proxy.HoldWatches()
	s.set("app", "2")
	s.Delete(configMap("gone", "1"))
	r.Proxy.ExpireWatches()
	release()
	kindtest.Holds(t, r.await(resource, "ConfigMap gone deleted, at some time after "), `k "1" -> "2"`, "not watched")
}

func TestAFollowerSaysThatThereIsNoLeader(t *testing.T) {
	s := newShop(t)
	resource := s.declare("changes", plain)
	follower := s.replica(resource)
	follower.await(resource, "mcpres has no leader")
	s.replica(resource).record(resource)()
	for holder, renewed := range map[string]time.Time{"": time.Now(), "crashed": time.Now().Add(-2 * time.Hour)} {
		follower.holdLease("somebody", time.Now())
		follower.await(resource, "No changes.")
		follower.holdLease(holder, renewed)
		kindtest.Lacks(t, follower.await(resource, "new changes are not being recorded: mcpres has no leader"), "No changes")
	}
}

func TestAWatchThatFailsShowsOnEveryReplica(t *testing.T) {
	s := newShop(t, configMap("app", "1"))
	resource := s.declare("changes", plain)
	leader, follower := s.replica(resource), s.replica(resource)
	leader.record(resource)
	resume := leader.Proxy.Reject(func(request localcluster.Request) bool { return strings.HasSuffix(request.Path, "/configmaps") }, http.StatusTooManyRequests)
	leader.Proxy.ExpireWatches()
	kindtest.Lacks(t, follower.await(resource, "configmaps (their changes are not being recorded)"), "No changes")
	s.set("app", "2")
	resume()
	follower.await(resource, `k "1" -> "2"`)
	follower.await(resource, "not watched")
}

func TestOldValuesAreKeptOnceTheSecretsCanBeRead(t *testing.T) {
	s := newShop(t, configMap("app", "http://cart"))
	resource := s.declare("changes", plain)
	leader := s.replica(resource)
	resume := leader.Proxy.Reject(func(request localcluster.Request) bool { return strings.HasSuffix(request.Path, "/secrets") }, http.StatusServiceUnavailable)
	leader.lead()
	sourcetest.Eventually(t, func() error {
		if s.stored() == nil {
			return errors.New("nothing is stored")
		}
		return nil
	})
	kindtest.Lacks(t, s.storedText(), "http://cart")
	resume()
	sourcetest.Eventually(t, func() error {
		if !strings.Contains(s.storedText(), "http://cart") {
			return errors.New("the value is not stored")
		}
		return nil
	})
	s.set("app", "http://carts")
	if text := leader.await(resource, `k "http://cart" -> "http://carts"`); strings.Count(text, "ConfigMap app") != 1 {
		t.Errorf("one edit reads:\n%s", text)
	}
}

func TestTerminationMessages(t *testing.T) {
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: main, image: shop,
  env: [{name: SMTP_PASSWORD, value: foxglove}], envFrom: [{secretRef: {name: %[1]s}}]}]}}`
	s := newShop(t, `{apiVersion: v1, kind: Secret, metadata: {name: known}, stringData: {URL: "postgres://writer:marigold@db/orders"}}`,
		fmt.Sprintf(pod, "known"), fmt.Sprintf(pod, "gone"))
	resource := s.declare("changes", plain)
	r := s.replica(resource)
	r.record(resource)
	for name, message := range map[string]string{"known": "could not migrate as writer/marigold with foxglove", "gone": "the login k9x2-Qa7f3 was refused"} {
		now := time.Now().UTC().Format(time.RFC3339)
		status := fmt.Sprintf(`{"status": {"containerStatuses": [{"name": "main", "state": {"terminated": {"exitCode": 1, "startedAt": %q, "finishedAt": %[1]q, "message": %q}}}]}}`, now, message)
		_, err := s.Watches.Clientset.CoreV1().Pods(s.Name).Patch(t.Context(), name, types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
		s.must(err)
	}
	r.await(resource, "could not migrate as ")
	r.await(resource, "the login [REDACTED] was refused")
	kindtest.Lacks(t, s.storedText(), "marigold", "foxglove", "k9x2")
}

func TestAValueLeavesTheStoredHistoryWhenItBecomesASecret(t *testing.T) {
	s, resource, leader, _ := withHistory(t)
	s.set("whole", "use marigold-hyacinth-larkspur here")
	s.set("cut", strings.Repeat("x", 140)+"marigold-hyacinth-larkspur")
	leader.await(resource, "xmarigold-hyacinth...")
	s.Apply(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {url: "postgres://writer:marigold-hyacinth-larkspur@db/orders"}}`)
	s.awaitStoredWithout("marigold")
	kindtest.Holds(t, leader.await(resource, "use [REDACTED] here"), "x[REDACTED]...")
}

func (s *shop) awaitStoredWithout(values ...string) {
	s.t.Helper()
	sourcetest.Eventually(s.t, func() error {
		if text := s.storedText(); slices.ContainsFunc(values, func(value string) bool { return strings.Contains(text, value) }) {
			return fmt.Errorf("still stored: %s", text)
		}
		return nil
	})
}
