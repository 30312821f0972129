package kubewatch_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

// gaugeServer is an API server with one object, whose versions and failures a test decides.
type gaugeServer struct {
	mu             sync.Mutex
	version, value string
	watchStatus    int // 200 gives a watch that stays silent until endWatch
	down           bool
	endWatch       chan struct{}
}

func (g *gaugeServer) set(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
}

func (g *gaugeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	object := fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":"Gauge","metadata":{"name":"a","namespace":"shop","resourceVersion":%q},"value":%q}`, g.version, g.value)
	list := fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":"GaugeList","metadata":{"resourceVersion":%q},"items":[%s]}`, g.version, object)
	down := g.down
	g.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case down:
		w.WriteHeader(http.StatusServiceUnavailable)
	case strings.HasSuffix(r.URL.Path, "/a"):
		_, _ = fmt.Fprint(w, object)
	case !r.URL.Query().Has("watch"):
		_, _ = fmt.Fprint(w, list)
	case g.watchStatus != http.StatusOK:
		w.WriteHeader(g.watchStatus)
	default:
		_ = http.NewResponseController(w).Flush()
		select {
		case <-g.endWatch:
		case <-r.Context().Done():
		}
	}
}

// follow returns the object's fetched value, or the reason why it cannot be had.
func (g *gaugeServer) follow(t *testing.T) func() string {
	server := httptest.NewServer(g)
	t.Cleanup(server.Close)
	cluster, err := kubewatch.New(&rest.Config{Host: server.URL}, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	cluster.PollInterval = 10 * time.Millisecond
	gauges := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "gauges"}
	s := kubewatch.Open(t.Context(), cluster, kubewatch.Metadata(gauges, "Gauge"), "shop")
	part := kubewatch.UnstructuredPart(gauges, func(gauge *unstructured.Unstructured) (string, int, error) {
		return fmt.Sprint(gauge.Object["value"]), 1, nil
	})
	return func() (value string) {
		object, err := s.Get(t.Context(), "a")
		if err == nil {
			value, err = part.Of(t.Context(), cluster, object)
		}
		return value + sourcetest.Reason(err)
	}
}

func TestPollsWhatCannotBeWatched(t *testing.T) {
	for name, g := range map[string]*gaugeServer{
		"no versions, as in metrics.k8s.io": {watchStatus: http.StatusForbidden, value: "1"},
		"versions but no watch":             {watchStatus: http.StatusMethodNotAllowed, value: "1", version: "7"},
	} {
		t.Run(name, func(t *testing.T) {
			value := g.follow(t)
			await(t, "at first", "1", value)
			g.set(func() { g.value, g.version = "2", strings.Replace(g.version, "7", "8", 1) })
			await(t, "after a change", "2", value)
			g.set(func() { g.down = true })
			await(t, "in an outage", v1alpha1.ReasonSourceUnavailable, value)
			g.set(func() { g.down = false })
			await(t, "after it", "2", value)
		})
	}
}

func TestServesWhatEtcdWasRestoredTo(t *testing.T) {
	g := &gaugeServer{watchStatus: http.StatusOK, version: "900", value: "lost", endWatch: make(chan struct{})}
	value := g.follow(t)
	await(t, "at first", "lost", value)
	g.endWatch <- struct{}{}
	g.set(func() { g.version, g.value = "500", "restored" })
	await(t, "after the restore", "restored", func() string {
		select {
		case g.endWatch <- struct{}{}:
		default:
		}
		return value()
	})
}

func TestAListIsTrimmedPageByPageAndIndexed(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	for i := range 120 {
		ns.Apply(configMap(fmt.Sprint("map-", i), []string{"even", "odd"}[i%2]))
	}
	var first sync.Once
	s := kubewatch.Open(t.Context(), ns.Watches, kubewatch.Kind[*corev1.ConfigMap]{
		Resource: kubewatch.ConfigMaps.Resource,
		Keys:     func(object *corev1.ConfigMap) []string { return []string{object.Labels["v"]} },
		Trim: func(object *corev1.ConfigMap) *corev1.ConfigMap {
			first.Do(func() {
				if made := requests(ns, "configmaps"); made != 3 {
					t.Errorf("trimming began after %d requests, and not after the version check, the watch and one page", made)
				}
			})
			return &corev1.ConfigMap{ObjectMeta: kubewatch.TrimMeta(&object.ObjectMeta)}
		},
	}, ns.Name)
	odd := func() int {
		found, _ := s.Lookup(t.Context(), "odd")
		return len(found)
	}
	await(t, "listed", 60, odd)

	changes := make(chan string, 3)
	s.Follow(t.Context(), func(before, after *corev1.ConfigMap) { changes <- label(before) + ">" + label(after) }, func() {})
	ns.Apply(configMap("map-1", "even"), configMap("new", "even"))
	ns.Delete(configMap("map-3", "odd"))
	await(t, "edited", 58, odd)
	if got := <-changes + " " + <-changes + " " + <-changes; got != "odd>even >even odd>" {
		t.Errorf("observed %s", got)
	}
}

func label(object *corev1.ConfigMap) string {
	if object == nil {
		return ""
	}
	return object.Labels["v"]
}
