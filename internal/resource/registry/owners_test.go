package registry_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/inline"
)

var (
	epoch      = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
	namespaces = []string{"a", "b", "c"}
	declared   = []string{
		"s://a/x", "s://a/y", "s://b/x", "s://z/x", "s://z", "s://a/{v}", "s://a/x{v}", "s://a/{+v}", "s://z/{v}", "s://z/{v}y",
		"s://{v}", "s://{v}/x", "s://{v}/{w}", "s://{+v}", "S://z/x/",
	}
	requested = []string{"s://a", "s://z", "s://a/x", "s://a/y", "s://a/xy", "s://a/x/y", "s://b/x", "s://b/y", "s://z/x", "s://z/xy", "s://q/x", "s://q/r/s"}
)

func newRegistry(ctx context.Context) *registry.Registry {
	return registry.New(ctx, registry.Options{
		Kinds:  map[v1alpha1.SourceType]source.Kind{v1alpha1.SourceTypeInline: inline.Kind()},
		Served: registry.Namespaces{"*"}, Sharing: registry.Namespaces{"*"}, CacheBytes: 1 << 20, Metrics: metrics.New(),
	})
}

// resource is stamped this many microseconds after the epoch, or not at all for 0.
func resource(namespace, name, declared string, stamp int) *v1alpha1.McpResource {
	r := &v1alpha1.McpResource{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + name), Generation: 1, CreationTimestamp: metav1.NewTime(epoch)},
		Spec:       v1alpha1.McpResourceSpec{URI: declared, Source: v1alpha1.Source{Inline: &v1alpha1.InlineSource{Text: name}}},
	}
	if stamp > 0 {
		r.Status = v1alpha1.McpResourceStatus{URI: declared, ClaimedAt: new(metav1.NewMicroTime(epoch.Add(time.Duration(stamp) * time.Microsecond)))}
	}
	return r
}

func keyOf(r *v1alpha1.McpResource) registry.Key {
	return registry.Key{Namespace: r.Namespace, Name: r.Name}
}

func randomResources(random *rand.Rand) (all []*v1alpha1.McpResource) {
	for i := range 2 + random.IntN(8) {
		all = append(all, resource(namespaces[random.IntN(3)], fmt.Sprint("r", i), declared[random.IntN(len(declared))], random.IntN(8)))
	}
	return all
}

func owner(r *registry.Registry, request string) string {
	if entry := r.Resolve(request).Entry; entry != nil {
		return entry.Key.String()
	}
	return ""
}

// outcome is all that can be seen of ownership.
func outcome(r *registry.Registry, resources []*v1alpha1.McpResource) string {
	var out strings.Builder
	for _, request := range requested {
		fmt.Fprintln(&out, request, owner(r, request))
	}
	for _, each := range resources {
		verdict, _ := r.Verdict(each)
		fmt.Fprintln(&out, keyOf(each), each.Spec.URI, each.Status.ClaimedAt, verdict.Refusal)
	}
	for _, section := range r.Catalog(context.Background()).Sections {
		fmt.Fprintln(&out, section.Namespace, len(section.Items), section.Digest)
	}
	return out.String()
}

// history is a way to arrive at final: through other URIs and stamps, and perhaps a deletion.
func history(random *rand.Rand, r *registry.Registry, final *v1alpha1.McpResource) (steps []func()) {
	for i := range random.IntN(3) {
		earlier := resource(final.Namespace, final.Name, declared[random.IntN(len(declared))], random.IntN(8))
		earlier.Generation = int64(10 + i)
		steps = append(steps, func() { r.Apply(earlier) })
	}
	if random.IntN(3) == 0 {
		steps = append(steps, func() { r.Remove(keyOf(final)) })
	}
	if random.IntN(2) == 0 {
		steps = append(steps, func() { r.Apply(resource(final.Namespace, final.Name, final.Spec.URI, 0)) })
	}
	return append(steps, func() { r.Apply(final) })
}

func TestAnyOrderOfEventsGivesTheSameRegistry(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		ctx, cancel := context.WithCancel(t.Context())
		final, straight, winding := randomResources(random), newRegistry(ctx), newRegistry(ctx)
		var histories [][]func()
		for _, each := range final {
			straight.Apply(each)
			histories = append(histories, history(random, winding, each))
		}
		for _, passing := range randomResources(random) {
			passing.Name += "-passing"
			histories = append(histories, append(history(random, winding, passing), func() { winding.Remove(keyOf(passing)) }))
		}
		for len(histories) > 0 {
			i := random.IntN(len(histories))
			histories[i][0]()
			if histories[i] = histories[i][1:]; len(histories[i]) == 0 {
				histories = slices.Delete(histories, i, i+1)
			}
		}
		if got, want := outcome(winding, final), outcome(straight, final); got != want {
			t.Fatalf("seed %d: after a winding history:\n%s\nwant:\n%s", seed, got, want)
		}
		cancel()
	}
}

func TestANewerClaimTakesAURIOnlyForItsOwnHostOrNamespace(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 1))
		ctx, cancel := context.WithCancel(t.Context())
		r, all := newRegistry(ctx), map[string]*v1alpha1.McpResource{}
		for i, drawn := range randomResources(random) {
			before := map[string]string{}
			for _, request := range requested {
				before[request] = owner(r, request)
			}
			newer := resource(drawn.Namespace, drawn.Name, drawn.Spec.URI, i+1)
			all[keyOf(newer).String()] = newer
			r.Apply(newer)
			template, _ := uri.Parse(newer.Spec.URI)

			for _, request := range requested {
				was, is := all[before[request]], all[owner(r, request)]
				_, matches := template.Match(request)
				switch {
				case was != nil && is.Namespace != was.Namespace && is.Namespace != uri.Host(request):
					t.Fatalf("seed %d: %s went from %v to %v", seed, request, keyOf(was), keyOf(is))
				case matches && uri.Host(template.String()) == newer.Namespace && is.Namespace != newer.Namespace:
					t.Fatalf("seed %d: %s is with %v, not its own namespace", seed, request, keyOf(is))
				case is != nil:
					if verdict, _ := r.Verdict(is); verdict.Refusal != nil {
						t.Fatalf("seed %d: %v serves %s though it is refused: %v", seed, keyOf(is), request, verdict.Refusal)
					}
				}
			}
		}
		cancel()
	}
}

func TestClaimsAreStampedInTheOrderInWhichTheyWereMade(t *testing.T) {
	r := newRegistry(t.Context())
	ahead := resource("a", "stamped-by-a-fast-clock", "s://x", 1)
	ahead.Status.ClaimedAt = new(metav1.NewMicroTime(time.Now().Add(time.Hour)))
	older, old := resource("a", "z-while-down", "s://x", 0), resource("a", "a-while-down", "s://x", 0)
	old.CreationTimestamp.Time = epoch.Add(time.Minute)
	live, edited := resource("a", "live", "s://x", 0), resource("a", "edited", "s://before", 1)
	live.CreationTimestamp, edited.Generation, edited.Spec.URI = metav1.Now(), 2, "s://x"
	for _, each := range []*v1alpha1.McpResource{old, ahead, older, live, edited} {
		r.Apply(each)
	}
	stamp := func(resource *v1alpha1.McpResource) int64 {
		verdict, _ := r.Verdict(resource)
		return verdict.ClaimedAt.UnixMicro()
	}
	want := []*v1alpha1.McpResource{older, old, ahead, live, edited}
	for i := range want[1:] {
		if stamp(want[i]) >= stamp(want[i+1]) {
			t.Errorf("%s is not stamped before %s", want[i].Name, want[i+1].Name)
		}
	}
}

// BenchmarkEntry reports the memory that the registry keeps for each McpResource, besides the object itself.
func BenchmarkEntry(b *testing.B) {
	const count = 10_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	resources := make([]*v1alpha1.McpResource, count)
	for i := range resources {
		resources[i] = resource("shop", fmt.Sprint("page-", i), fmt.Sprint("docs://shop/page-", i), 1)
	}
	for b.Loop() {
		ctx, cancel := context.WithCancel(b.Context())
		before, r := heap(), newRegistry(ctx)
		for _, each := range resources {
			r.Apply(each)
		}
		for r.Reasons()[v1alpha1.ReasonServing] < count {
			time.Sleep(10 * time.Millisecond)
		}
		r.Catalog(ctx)
		b.ReportMetric((heap()-before)/count, "B/entry")
		runtime.KeepAlive(r)
		cancel()
	}
}
