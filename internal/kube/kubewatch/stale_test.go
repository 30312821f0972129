package kubewatch_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

// staleNouns returns what was stale when a listener was last called.
func staleNouns(t *testing.T, d *kubewatch.Dependencies) func() string {
	var last atomic.Value
	last.Store("")
	d.OnChange(t.Context(), func() {
		nouns := ""
		for _, stale := range d.Stale() {
			nouns += stale.Noun
		}
		last.Store(nouns)
	})
	return func() string { return last.Load().(string) }
}

func TestAFailingWatchIsStaleUntilItIsCurrentAgain(t *testing.T) {
	all := func(localcluster.Request) bool { return true }
	watches := func(r localcluster.Request) bool { return r.Watch }
	for name, fault := range map[string]func(*localcluster.Proxy) (mend func()){
		"all gets 429":    func(p *localcluster.Proxy) func() { return p.Reject(all, http.StatusTooManyRequests) },
		"all gets 500":    func(p *localcluster.Proxy) func() { return p.Reject(all, http.StatusInternalServerError) },
		"all hangs":       func(p *localcluster.Proxy) func() { return p.Stall(all) },
		"watches get 503": func(p *localcluster.Proxy) func() { return p.Reject(watches, http.StatusServiceUnavailable) },
		"watches hang":    func(p *localcluster.Proxy) func() { return p.Stall(watches) },
		"watches end":     func(p *localcluster.Proxy) func() { return p.Reject(watches, http.StatusOK) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := kindtest.NewNamespace(t, configMap("app", "one"))
			ns.Watches.StaleAfter = 500 * time.Millisecond
			// The user depends on the watch through something shared, which opens it later.
			sharedCtx, shared := kubewatch.Track(t.Context())
			userCtx, user := kubewatch.Track(t.Context())
			kubewatch.Include(userCtx, shared)
			stale := staleNouns(t, user)
			kubewatch.Open(userCtx, ns.Watches, kubewatch.ConfigMaps, ns.Name)
			app := state(t, kubewatch.Open(sharedCtx, ns.Watches, kubewatch.ConfigMaps, ns.Name), "app")
			await(t, "at first", "one", app)

			began, mend := time.Now(), fault(ns.Proxy)
			ns.Proxy.ExpireWatches()
			await(t, "stale", "ConfigMap", stale)
			if since := user.Stale()[0].Since; since.Before(began) || time.Since(since) < ns.Watches.StaleAfter {
				t.Errorf("stale since %s, for a fault at %s", since, began)
			}
			await(t, "meanwhile", "one", app)

			ns.Apply(configMap("app", "two"))
			mend()
			await(t, "recovered", "", stale)
			await(t, "afterwards", "two", app)
		})
	}
}

func TestAWatchCountsOnlyWhileItIsUsed(t *testing.T) {
	failing := &kubewatch.Freshness{StaleAfter: time.Millisecond}
	var shared kubewatch.Dependencies
	shared.Add(failing, "Pod")
	failing.Interrupted(time.Now())
	await(t, "shared", 1, func() int { return len(shared.Stale()) })

	ctx, user := kubewatch.Track(t.Context())
	stale := staleNouns(t, user)
	using, stop := context.WithCancel(ctx)
	kubewatch.Include(using, &shared)
	await(t, "while it is used", "Pod", stale)
	stop()
	await(t, "afterwards", "", stale)
}
