package changes

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// withHistory returns a shop whose history has the entry `k "1" -> "2"`, and its leader.
func withHistory(t *testing.T) (s *shop, resource *v1alpha1.McpResource, leader *replica, kill func()) {
	s = newShop(t, configMap("app", "1"))
	resource = s.declare("changes", plain)
	leader = s.replica(resource)
	kill = leader.record(resource)
	s.set("app", "2")
	leader.await(resource, `k "1" -> "2"`)
	return s, resource, leader, kill
}

func (s *shop) awaitOrphaned() {
	s.t.Helper()
	sourcetest.Eventually(s.t, func() error {
		if !strings.Contains(s.storedText(), `"orphaned"`) {
			return errors.New("the grace period has not begun")
		}
		return nil
	})
}

func (r *replica) awaitRequests(count int, method, pathEnd string) {
	r.t.Helper()
	sourcetest.Eventually(r.t, func() error {
		if seen := r.Proxy.Count(func(request localcluster.Request) bool {
			return request.Method == method && strings.HasSuffix(request.Path, pathEnd)
		}); seen < count {
			return fmt.Errorf("%d requests for %s", seen, pathEnd)
		}
		return nil
	})
}

func TestARecreatedMcpResourceSeesNoMoreThanAnEditedOne(t *testing.T) {
	s := newShop(t, checkout)
	narrow := s.declare("changes", `{source: {changes: {omit: [configmaps]}}}`)
	leader := s.replica(narrow)
	leader.record(narrow)
	s.set("app", "hidden")
	s.Apply(strings.Replace(checkout, "30s", "30ms", 1))
	leader.await(narrow, "env[TIMEOUT].value changed")
	s.undeclare(narrow)
	leader.Remove(client.ObjectKeyFromObject(narrow))
	s.awaitOrphaned()

	wide := s.declare("changes", `{redact: {env: Sensitive}, source: {changes: {}}}`)
	leader.Manager.Apply(wide)
	text := leader.await(wide, "env[TIMEOUT].value changed")
	kindtest.Holds(t, text, "not watched", "configmaps before ")
	kindtest.Lacks(t, text, "30s", "30ms", "ConfigMap app")
	kindtest.Lacks(t, s.storedText(), `"orphaned"`)
}

func TestTheHistoryOutlasts(t *testing.T) {
	edit := func(s *shop, leader *replica, resource *v1alpha1.McpResource, spec string) *v1alpha1.McpResource {
		edited := resource.DeepCopy()
		edited.Spec = s.Resource(spec).Spec
		leader.Manager.Apply(edited)
		return edited
	}
	for name, event := range map[string]func(*shop, *replica, *v1alpha1.McpResource, func()) *v1alpha1.McpResource{
		"a restart": func(s *shop, _ *replica, resource *v1alpha1.McpResource, kill func()) *v1alpha1.McpResource {
			kill()
			s.replica(resource).lead()
			return resource
		},
		"an edit": func(s *shop, leader *replica, resource *v1alpha1.McpResource, _ func()) *v1alpha1.McpResource {
			return edit(s, leader, resource, `{redact: {patterns: [CUST]}, source: {changes: {omit: [secrets]}}}`)
		},
		"a faulty pattern": func(s *shop, leader *replica, resource *v1alpha1.McpResource, _ func()) *v1alpha1.McpResource {
			edit(s, leader, resource, `{redact: {patterns: ['(']}, source: {changes: {}}}`)
			leader.awaitReason(resource, v1alpha1.ReasonInvalidPattern)
			return edit(s, leader, resource, plain)
		},
		"a suspend": func(s *shop, leader *replica, resource *v1alpha1.McpResource, _ func()) *v1alpha1.McpResource {
			return edit(s, leader, resource, `{suspend: true, source: {changes: {}}}`)
		},
		"a leader whose watch lags": func(s *shop, _ *replica, resource *v1alpha1.McpResource, kill func()) *v1alpha1.McpResource {
			kill()
			lagging := s.replica()
			lagging.lead()
			lagging.awaitRequests(1, http.MethodGet, "/mcpresources")
			lagging.Manager.Apply(resource)
			return resource
		},
		"a prune and a restart": func(s *shop, _ *replica, resource *v1alpha1.McpResource, kill func()) *v1alpha1.McpResource {
			kill()
			s.undeclare(resource)
			kill = s.replica().lead()
			s.awaitOrphaned()
			kill()
			again := s.declare("changes", plain)
			s.replica(again).lead()
			return again
		},
		"a new name for the McpResource": func(s *shop, _ *replica, resource *v1alpha1.McpResource, kill func()) *v1alpha1.McpResource {
			kill()
			renamed := s.declare("renamed", plain)
			s.undeclare(resource)
			s.replica(renamed).lead()
			return renamed
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, resource, leader, kill := withHistory(t)
			resource = event(s, leader, resource, kill)
			s.set("app", "3")
			text := s.replica(resource).await(resource, `k "2" -> "3"`)
			if strings.Count(text, `k "1" -> "2"`) != 1 || strings.Count(text, "ConfigMap app") != 2 {
				t.Errorf("the history is:\n%s", text)
			}
		})
	}
}

// recreateNamespace does the last step of the namespace controller, which this cluster lacks.
func (s *shop) recreateNamespace() {
	s.t.Helper()
	ctx, namespaces := s.t.Context(), s.Watches.Clientset.CoreV1().Namespaces()
	s.must(namespaces.Delete(ctx, s.Name, metav1.DeleteOptions{}))
	namespace, err := namespaces.Get(ctx, s.Name, metav1.GetOptions{})
	s.must(err)
	namespace.Spec.Finalizers = nil
	_, err = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{})
	s.must(err)
	_, err = namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.Name}}, metav1.CreateOptions{})
	s.must(err)
	// Admission learns of it through a watch.
	sourcetest.Eventually(s.t, func() error { return kindtest.Cluster.ApplyYAML(ctx, s.Name, configMap("app", "new")) })
}

func TestANamespaceThatIsMadeAgainInheritsNothing(t *testing.T) {
	for _, name := range []string{"while nothing watched", "behind a lagging watch"} {
		t.Run(name, func(t *testing.T) {
			s, old, leader, kill := withHistory(t)
			if name == "while nothing watched" {
				kill()
				leader = s.replica()
			}
			s.undeclare(old)
			s.Delete(configMap("app", "2"))
			s.recreateNamespace()
			resource := s.declare("new", plain)

			leader.Manager.Apply(resource)
			kindtest.Lacks(t, leader.await(resource, "the history ("), "ConfigMap")
			if leader.Remove(client.ObjectKeyFromObject(old)); name == "while nothing watched" {
				leader.lead()
			}
			kindtest.Lacks(t, leader.await(resource, "No changes."), "ConfigMap")
		})
	}
}

func TestAnOldLeaderCannotOverwriteANewOne(t *testing.T) {
	s, resource, old, kill := withHistory(t)
	// The old leader stands still in the middle of a write, and is not told that its term is over.
	resume := old.Proxy.Stall(func(request localcluster.Request) bool { return request.Method == http.MethodPut })
	writes := old.Proxy.Count(func(request localcluster.Request) bool { return request.Method == http.MethodPut })
	s.set("app", "3")
	old.awaitRequests(writes+1, http.MethodPut, "mcpres."+s.Name)

	successor := s.replica(resource)
	successor.record(resource)
	s.set("app", "4")
	successor.await(resource, `k "3" -> "4"`)
	lists := old.Proxy.Count(func(request localcluster.Request) bool { return strings.HasSuffix(request.Path, "/mcpresources") })
	resume()
	old.awaitRequests(lists+1, http.MethodGet, "/mcpresources")
	kill()

	s.set("app", "5")
	if text := successor.await(resource, `k "4" -> "5"`); strings.Count(text, "ConfigMap app") != 4 || !strings.Contains(text, `k "3" -> "4"`) {
		t.Errorf("the history is:\n%s", text)
	}
}

func TestAHistoryThatIsDeletedBeginsAnew(t *testing.T) {
	s, resource, leader, _ := withHistory(t)
	s.must(kindtest.Cluster.Client.Delete(t.Context(), s.stored()))
	kindtest.Lacks(t, leader.await(resource, "No changes."), "ConfigMap")
}

func TestWhatCannotBeReadIsNamedAndLeftAlone(t *testing.T) {
	for patch, says := range map[string]string{`{"format": 2}`: "has format 2", `{"history": "AAAA"}`: "is damaged"} {
		t.Run(says, func(t *testing.T) {
			s, resource, leader, _ := withHistory(t)
			stored := s.stored()
			s.must(kindtest.Cluster.Client.Patch(t.Context(), stored, client.RawPatch(types.MergePatchType, []byte(patch))))
			named := "McpHistory mcpres." + s.Name + " in namespace " + s.lease.Namespace + " " + says
			kindtest.Holds(t, leader.awaitReason(resource, v1alpha1.ReasonStorageUnreadable).Message, named)
			leader.await(resource, "the history ("+named)

			s.undeclare(resource)
			sweeper := s.replica()
			kill := sweeper.lead()
			sweeper.awaitRequests(1, http.MethodGet, "mcpres."+s.Name)
			kill()
			if now := s.stored(); now == nil || now.GetResourceVersion() != stored.GetResourceVersion() {
				t.Errorf("it has become %v", now)
			}
		})
	}
}

func TestReadsGoOnWhileNothingCanBeStored(t *testing.T) {
	s, resource, _, kill := withHistory(t)
	kill()
	grant := func(namespace, rule string) {
		s.must(kindtest.Cluster.ApplyYAML(t.Context(), namespace, fmt.Sprintf(`
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: mcpres}, rules: [%s]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: mcpres}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mcpres},
  subjects: [{kind: ServiceAccount, name: mcpres, namespace: %s}]}`, rule, s.lease.Namespace)))
	}
	grant(s.Name, `{apiGroups: ["*"], resources: ["*"], verbs: [list, watch]}`)
	grant(s.lease.Namespace, `{apiGroups: [mcpres.dev], resources: [mcphistories], verbs: [get, list, watch]}`)
	config, err := kindtest.Cluster.ServiceAccountConfig(t.Context(), s.lease.Namespace, "mcpres")
	s.must(err)
	leader := s.replicaAs(config, resource)
	leader.await(resource, `k "1" -> "2"`)
	leader.lead()
	leader.awaitRequests(1, http.MethodPut, "mcpres."+s.Name)
	condition := leader.awaitReason(resource, v1alpha1.ReasonStorageFailed)
	kindtest.Holds(t, condition.Message, "mcphistories.mcpres.dev in namespace "+s.lease.Namespace)

	s.set("app", "3")
	s.set("app", "4")
	withStatus := resource.DeepCopy()
	withStatus.Status.Conditions = append(withStatus.Status.Conditions, condition)
	kindtest.Holds(t, s.replica(withStatus).await(resource, `k "1" -> "2"`), "new changes are not being recorded: "+condition.Message)

	grant(s.lease.Namespace, `{apiGroups: [mcpres.dev], resources: [mcphistories], verbs: [get, list, watch, update]}`)
	kindtest.Holds(t, leader.await(resource, `k "3" -> "4"`), `k "2" -> "3"`)
	leader.awaitReason(resource, v1alpha1.ReasonRecording)
}
