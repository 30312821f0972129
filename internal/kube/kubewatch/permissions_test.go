package kubewatch_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func requests(ns *kindtest.Namespace, resource string) int {
	return ns.Proxy.Count(func(r localcluster.Request) bool { return strings.HasSuffix(r.Path, "/"+resource) })
}

func TestListWithoutWatchIsARefusalThatDoesNotFlap(t *testing.T) {
	ns := asOperator(t, kindtest.NewNamespace(t, configMap("app", "one"), role("get, list"), binding))
	s := open(t, ns)
	var served atomic.Bool
	s.OnChange(t.Context(), "", nil, func() { served.CompareAndSwap(false, s.Err(t.Context()) == nil) })
	sourcetest.Eventually(t, func() error {
		return kindtest.Mismatch(s.Err(t.Context()), v1alpha1.ReasonForbidden, "permission to list but not to watch configmaps")
	})
	tried := requests(ns, "configmaps")
	await(t, "tried again", true, func() bool { return requests(ns, "configmaps") >= tried+4 })
	if served.Load() {
		t.Error("the objects were shown between two refusals")
	}
	ns.Apply(role("list, watch"))
	await(t, "once granted", "one", state(t, s, "app"))
}

func TestCheckingPermissionsCostsOneRequestForANamespace(t *testing.T) {
	ns := asOperator(t, kindtest.NewNamespace(t, configMap("app", "one"), role("list, watch"), binding))
	s, secrets := open(t, ns), kubewatch.Open(t.Context(), ns.Watches, kubewatch.Secrets, ns.Name)
	await(t, "state", "one", state(t, s, "app"))
	await(t, "secrets", v1alpha1.ReasonSourceNotFound, state(t, secrets, "db"))
	go ns.Watches.CheckPermissions(t.Context(), 10*time.Millisecond)
	await(t, "checked often", true, func() bool { return requests(ns, "selfsubjectrulesreviews") >= 10 })
	if asked := requests(ns, "selfsubjectaccessreviews"); asked != 0 {
		t.Errorf("%d questions about 2 watches", asked)
	}

	ns.Apply(strings.Replace(role("list, watch"), "configmaps, ", "", 1))
	await(t, "with one rule gone", v1alpha1.ReasonForbidden, state(t, s, "app"))
	if err := secrets.Err(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestAReplicaThatStartsAfterARefusalIsNotBehind(t *testing.T) {
	early := asOperator(t, kindtest.NewNamespace(t, configMap("app", "one"), role("list, watch"), binding))
	s := open(t, early)
	await(t, "state", "one", state(t, s, "app"))
	early.Delete(binding)
	await(t, "once revoked", v1alpha1.ReasonForbidden, func() string {
		early.Proxy.ExpireWatches()
		return state(t, s, "app")()
	})

	late := *early
	await(t, "the later replica", v1alpha1.ReasonForbidden, state(t, open(t, asOperator(t, &late)), "app"))
	await(t, "reached", true, func() bool { return late.Watches.Reached(late.Name, early.Watches.Marks(early.Name)) })
}
