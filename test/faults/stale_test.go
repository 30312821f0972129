package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// overload ends the watches, and answers 429 to lists and watches of one resource until mend is called.
func overload(api *localcluster.Proxy, resource string) (mend func()) {
	mend = api.Reject(func(r localcluster.Request) bool { return strings.HasSuffix(r.Path, "/"+resource) }, http.StatusTooManyRequests)
	api.ExpireWatches()
	return mend
}

// crashUnseen has a pod crash while the API server is overloaded. meanwhile runs once the answers say so.
func crashUnseen(t *testing.T, ns harness.Namespace, api *localcluster.Proxy, w *harness.Wire, uri string, meanwhile func()) {
	const stale = "Stale since"
	container := ns.Pod("web")
	awaitText(t, w, uri, "1 workload")

	mend := overload(api, "pods")
	harness.Check(t, container.Wait(t.Context(), "CrashLoopBackOff"))
	awaitText(t, w, uri, stale)
	for what, answer := range map[string]string{
		uri:             read(t, w, uri),
		"find_problems": w.Call(t, "tools/call", map[string]any{"name": "find_problems"}).Body,
	} {
		if !strings.Contains(answer, stale) || strings.Contains(answer, "No problems") {
			t.Errorf("%s passes for current: %s", what, answer)
		}
	}
	meanwhile()

	mend()
	harness.Eventually(t, func() error {
		if got := read(t, w, uri); !strings.Contains(got, "CrashLoopBackOff") || strings.Contains(got, stale) {
			return fmt.Errorf("after the overload, %s reads %q", uri, got)
		}
		return nil
	})
}

// awaitStale waits until an McpResource's Stale condition names these objects, or for "" is absent.
func (f *fleet) awaitStale(name, objects string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		var resource v1alpha1.McpResource
		harness.Check(f.t, harness.Cluster.Client.Get(f.t.Context(), client.ObjectKey{Namespace: f.Name, Name: name}, &resource))
		conditions := resource.Status.Conditions
		stale := meta.FindStatusCondition(conditions, v1alpha1.ConditionStale)
		if (stale == nil) != (objects == "") || stale != nil && !strings.Contains(stale.Message, objects) || !meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("want Ready, and Stale for %q: %v", objects, conditions)
		}
		return nil
	})
}

func TestAFailingWatchShowsInAnswersAndInStatus(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	r := f.start()
	uri := f.Serve("problems", "source: {problems: {}}")
	f.setting("unaffected", r)
	crashUnseen(t, f.Namespace, r.api, r.wire(harness.Modern), uri, func() {
		f.awaitStale("problems", "Pods")
		f.awaitStale("unaffected", "")
	})
	f.awaitStale("problems", "")
}

func TestAFailingWatchShowsInLocalAnswers(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	api, err := harness.Cluster.NewProxy(t.Context(), harness.Cluster.Config)
	harness.Check(t, err)
	t.Cleanup(api.Close)
	resource := &v1alpha1.McpResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "problems"},
		Spec:       v1alpha1.McpResourceSpec{Source: v1alpha1.Source{Problems: &v1alpha1.ProblemsSource{}}},
	}
	local, err := operator.StartLocal(t.Context(), api.Config, operator.LocalOptions{Resources: []*v1alpha1.McpResource{resource}})
	harness.Check(t, err)
	w := &harness.Wire{URL: "http://localhost/mcp", Era: harness.Modern, Client: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return nil, err
		}
		return local.Do(r.Context(), r.Method, r.Header, body)
	})}}
	crashUnseen(t, ns, api, w, resource.EffectiveURI(), func() {})
}

func TestAFailingWatchOfMcpResourcesShowsInStatus(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	r := f.start()
	f.setting("app", r)
	mend := overload(r.api, "mcpresources")
	f.awaitStale("app", "McpResources")
	mend()
	f.awaitStale("app", "")
}
