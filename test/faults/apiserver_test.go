package faults_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// subscribed is one replica, and a subscriber to one of its URIs.
type subscribed struct {
	*fleet

	replica *replica
	uri     string
	wire    *harness.Wire
	stream  *harness.Reply
}

func newSubscribed(t *testing.T, era string) subscribed {
	s := subscribed{fleet: newFleet(t)}
	s.replica = s.start()
	s.uri, s.wire = s.setting("app", s.replica), s.replica.wire(era)
	s.stream = s.wire.Listen(t, s.uri)
	return s
}

func (s subscribed) hear(want string) {
	s.t.Helper()
	hearUntil(s.t, s.stream, s.wire, s.uri, want)
}

func TestAnOutageHeals(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		s := newSubscribed(t, era)
		s.replica.api.Refuse()
		s.set("app", "second")
		s.Declare("added", "source: {inline: {text: added}}")
		// It lasts until the caller cannot be vouched for, and the lease has gone to another.
		awaitText(t, s.wire, s.uri, "[503")
		s.shortenLease()
		other := s.start()
		s.awaitLeader(other)
		other.leave()
		other.Stop()
		harness.Check(t, s.replica.Ready())

		harness.Check(t, s.replica.api.Accept(t.Context()))
		s.hear("second")
		awaitText(t, s.wire, s.Expand("mcp://NS/added"), "added")
		s.Serve("later", "source: {inline: {text: later}}")
	})
}

// Not parallel, since every test shares the API server.
func TestARestartOfTheAPIServerHeals(t *testing.T) {
	s := newSubscribed(t, harness.Modern)
	container := s.Pod("web")
	logs := s.Serve("logs", "source: {podLogs: {name: web}}")
	lines := s.wire.Listen(t, logs)

	harness.Check(t, harness.Cluster.StopAPIServer())
	container.Log("written meanwhile")
	harness.Check(t, harness.Cluster.StartAPIServer(t.Context()))
	s.set("app", "second")
	s.hear("second")
	hearUntil(t, lines, s.wire, logs, "written meanwhile")
	s.Serve("later", "source: {inline: {text: later}}")
}

// Not parallel, since every test shares the API server.
func TestARestoreOfEtcdIsServed(t *testing.T) {
	s, backup := newSubscribed(t, harness.Modern), t.TempDir()
	harness.Check(t, harness.Cluster.BackUp(t.Context(), backup))
	// More revisions than the cluster will make by itself before the test gives up.
	for i := range 500 {
		s.set("app", fmt.Sprint("edit ", i))
	}
	lost := s.Serve("lost", "source: {inline: {text: lost}}")
	s.hear("edit 499")

	harness.Check(t, harness.Cluster.Restore(t.Context(), backup))
	awaitText(t, s.wire, s.uri, "first")
	awaitText(t, s.wire, lost, "not found")
	s.Serve("later", "source: {inline: {text: later}}")
}

func TestAReplicaThatStartsInAnOutageWaitsForItsEnd(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.Declare("page", "source: {inline: {text: page}}")
	r := f.launchWith(func(r *replica) { r.api.Refuse() })
	awaitLog(t, r, "McpResources cannot be watched")
	if r.Ready() == nil {
		t.Error("it is ready, and knows no McpResource")
	}
	harness.Check(t, r.api.Accept(t.Context()))
	awaitText(t, r.wire(harness.Modern), f.Await("page", v1alpha1.ReasonServing).Status.URI, "page")
}

func TestAReplicaThatStaysCutOffEndsItsStreams(t *testing.T) {
	t.Parallel()
	s := newSubscribed(t, harness.Modern)
	s.replica.api.Refuse()
	s.set("app", "second")
	// A replica bears an outage for longer than the harness waits.
	for deadline := time.After(3 * harness.Deadline); ; {
		select {
		case _, open := <-s.stream.Events:
			if !open {
				return
			}
		case <-deadline:
			t.Fatal("the subscriber is left stale")
		}
	}
}

func TestAnExpiredWatchLosesNoChange(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		s := newSubscribed(t, era)
		withdrawn := s.setting("withdrawn", s.replica)
		release := s.replica.api.HoldWatches()
		s.set("app", "second")
		s.Withdraw("withdrawn")
		s.Declare("added", "source: {inline: {text: added}}")
		s.replica.api.ExpireWatches()
		release()

		s.hear("second")
		awaitText(t, s.wire, withdrawn, "not found")
		awaitText(t, s.wire, s.Await("added", v1alpha1.ReasonServing).Status.URI, "added")
	})
}

func TestADeletedSourceIsHeardOfAndSoIsItsReturn(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		s := newSubscribed(t, era)
		s.Delete(&corev1.ConfigMap{}, "app")
		s.hear("does not exist")
		s.Await("app", v1alpha1.ReasonSourceNotFound)
		s.set("app", "second")
		s.hear("second")
		s.Await("app", v1alpha1.ReasonServing)
	})
}

func TestPermissionsThatAreTakenAndGivenBackLoseNoChange(t *testing.T) {
	t.Parallel()
	// The API server asks about permissions only when a watch begins, so an open one outlives them.
	for name, interrupt := range map[string]func(*localcluster.Proxy){
		"with the watch open": func(*localcluster.Proxy) {}, "with the watch refused": (*localcluster.Proxy).ExpireWatches,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubscribed(t, harness.Modern)
			giveBack := s.takePermissions()
			interrupt(s.replica.api)
			s.set("app", "second")
			s.hear("mcpres may not read configmaps")
			s.Await("app", v1alpha1.ReasonForbidden)

			giveBack()
			s.hear("second")
			s.Await("app", v1alpha1.ReasonServing)
		})
	}
}

func TestContentEndsSoonAfterItsPermissionsDo(t *testing.T) {
	t.Parallel()
	s := newSubscribed(t, harness.Modern)
	s.takePermissions()
	// Nothing cuts the watch, and no edit calls for a fetch that would be refused.
	s.hear("mcpres may not read configmaps")
	s.Await("app", v1alpha1.ReasonForbidden)
}

// takePermissions returns once the operator may not read its namespace's sources.
func (f *fleet) takePermissions() (giveBack func()) {
	t := f.t
	var binding rbacv1.RoleBinding
	harness.Check(t, harness.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: f.Name, Name: f.Name + "-served"}, &binding))
	harness.Check(t, harness.Cluster.Client.Delete(t.Context(), &binding))
	operator, err := client.New(f.config, client.Options{})
	harness.Check(t, err)
	harness.Eventually(t, func() error {
		if operator.List(t.Context(), &corev1.ConfigMapList{}, client.InNamespace(f.Name)) == nil {
			return fmt.Errorf("%s still has its permissions", f.Name)
		}
		return nil
	})
	return func() {
		f.Put(&rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: binding.Name}, Subjects: binding.Subjects, RoleRef: binding.RoleRef})
	}
}

func TestANamespaceInTroubleDelaysNoOther(t *testing.T) {
	t.Parallel()
	troubled := harness.NewNamespace(t)
	f := newFleet(t, troubled.Name)
	// Enough that waiting for each in turn would outlast the harness.
	const stuck = 60
	for i := range stuck {
		troubled.Declare(fmt.Sprint("stuck-", i), "source: {configMap: {name: app, key: value}}")
	}
	troubled.ConfigMap("app", "value", "at last")
	var resume func()
	r := f.launchWith(func(r *replica) {
		resume = r.api.Stall(func(request localcluster.Request) bool {
			return strings.HasPrefix(request.Path, "/api/v1/namespaces/"+troubled.Name+"/")
		})
	})
	harness.Eventually(t, r.Ready)

	uri, w := f.setting("app", r), r.wire(harness.Modern)
	stream := w.Listen(t, uri)
	f.set("app", "second")
	hearUntil(t, stream, w, uri, "second")
	troubled.Await("stuck-0", v1alpha1.ReasonSourceUnavailable)

	resume()
	for i := range stuck {
		troubled.Await(fmt.Sprint("stuck-", i), v1alpha1.ReasonServing)
	}
}

func awaitLog(t *testing.T, r *replica, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if !strings.Contains(r.Log(), want) {
			return fmt.Errorf("the log lacks %q", want)
		}
		return nil
	})
}
