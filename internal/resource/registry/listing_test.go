package registry_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/gatetest"
)

// template returns a spec in which each variable named has an enum of this many values.
func template(uri string, values int, variables ...string) v1alpha1.McpResourceSpec {
	spec := v1alpha1.McpResourceSpec{URI: uri}
	for _, name := range variables {
		parameter := v1alpha1.Parameter{Name: name}
		for i := range values {
			parameter.Enum = append(parameter.Enum, fmt.Sprint("v", i))
		}
		spec.Parameters = append(spec.Parameters, parameter)
	}
	return spec
}

// listed returns each McpResource's URIs, once all lists have settled.
func listed(t *testing.T, r *gatetest.Replica) map[string][]string {
	time.Sleep(time.Minute)
	all := map[string][]string{}
	for _, section := range r.Registry.Catalog(t.Context()).Sections {
		for _, item := range section.Items {
			for _, instance := range item.Instances {
				all[item.Entry.Name] = append(all[item.Entry.Name], instance.URI)
			}
		}
	}
	return all
}

func TestInstancesJoinTheSourcesValuesWithEnums(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, src := gatetest.New(t, gatetest.Options{}), gatetest.NewSource("")
		src.Sets = []source.Params{{"name": "web"}, {"name": "a b"}, {"name": ".."}, {"name": "taken"}}
		r.Apply("shop", "flags", template("s://shop/{env}/{name}", 2, "env"), src)
		r.Apply("shop", "fixed", v1alpha1.McpResourceSpec{URI: "s://shop/v0/taken"}, gatetest.NewSource(""))
		want := []string{"s://shop/v0/a%20b", "s://shop/v0/web", "s://shop/v1/a%20b", "s://shop/v1/taken", "s://shop/v1/web"}
		if got := listed(t, r)["shop/flags"]; !slices.Equal(got, want) {
			t.Errorf("the instances are %q", got)
		}
		entry := r.Registry.Resolve("s://shop/v0/web").Entry
		for variable, want := range map[string][]string{"env": {"v0", "v1"}, "name": {"a b", "taken", "web"}, "other": nil} {
			if got := r.Registry.Values(entry, variable, nil); !slices.Equal(got, want) {
				t.Errorf("%s completes to %q", variable, got)
			}
		}
	})
}

// Going through all 30^8 combinations would take hours.
func TestEnumerationIsBoundedWhenNoCombinationGivesAURI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, eight := gatetest.New(t, gatetest.Options{}), strings.Split("abcdefgh", "")
		r.Apply("shop", "open", template("s://shop/{a}/{b}/{c}/{d}/{e}/{f}/{g}/{h}/{last}", 30, eight...), gatetest.NewSource(""))
		// Every value has a v, so none of these URIs splits back into its values.
		r.Apply("shop", "ambiguous", template("t://shop/{a}v{b}v{c}v{d}v{e}v{f}v{g}v{h}", 30, eight...), gatetest.NewSource(""))
		if got := listed(t, r); len(got) > 0 {
			t.Errorf("%d templates have instances", len(got))
		}
	})
}

func TestANamespacesLongestListsAreCutToItsLimitInAnyOrder(t *testing.T) {
	for name, c := range map[string]struct {
		padding         string
		templates, each int
	}{
		"by number": {"", 6, 5000},
		"by length": {strings.Repeat("x", 1900), 3, 1250},
	} {
		synctest.Test(t, func(t *testing.T) {
			var digests []uint64
			for _, order := range []func([]int){func([]int) {}, slices.Reverse[[]int]} {
				r, numbers := gatetest.New(t, gatetest.Options{}), []int{0, 1, 2, 3, 4, 5}[:c.templates]
				r.Apply("shop", "short", template("short://shop/{a}", 100, "a"), gatetest.NewSource(""))
				r.Apply("bank", "long", template("t://bank/{a}/{b}", 100, "a", "b"), gatetest.NewSource(""))
				var last *v1alpha1.McpResource
				order(numbers)
				for _, n := range numbers {
					last = r.Apply("shop", fmt.Sprint(n), template(fmt.Sprintf("t://shop/{a}/%s%d/{b}", c.padding, n), 100, "a", "b"), gatetest.NewSource(""))
					synctest.Wait()
				}
				got := listed(t, r)
				if verdict, _ := r.Registry.Verdict(last); !verdict.Overflows || len(got["shop/0"]) != c.each || len(got["shop/short"]) != 100 || len(got["bank/long"]) != 10_000 {
					t.Errorf("%s: %d, %d and %d are listed, with %+v", name, len(got["shop/0"]), len(got["shop/short"]), len(got["bank/long"]), verdict)
				}
				digests = append(digests, r.Registry.Catalog(t.Context()).Digest)

				for n := 1; n < c.templates; n++ {
					r.Registry.Remove(registry.Key{Namespace: "shop", Name: fmt.Sprint(n)})
				}
				if now := len(listed(t, r)["shop/0"]); now != 2*c.each {
					t.Errorf("%s: with the others gone, %d are listed", name, now)
				}
			}
			if digests[0] != digests[1] {
				t.Errorf("%s: the order matters", name)
			}
		})
	}
}

// slow answers a List after a while.
type slow struct {
	*gatetest.Source

	delay time.Duration
}

func (s slow) List(ctx context.Context) ([]source.Params, error) {
	select {
	case <-time.After(s.delay):
		return []source.Params{{"name": "web"}}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestReadinessWaitsForTemplatesButNotForABrokenOne(t *testing.T) {
	for broken, want := range map[bool]time.Duration{false: 3 * time.Second, true: 8 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			r := gatetest.New(t, gatetest.Options{Unready: true})
			r.Apply("shop", "fixed", v1alpha1.McpResourceSpec{}, slow{gatetest.NewSource(""), time.Hour})
			r.Apply("shop", "slow", template("s://shop/{name}", 0), slow{gatetest.NewSource(""), 3 * time.Second})
			if broken {
				r.Apply("shop", "broken", template("t://shop/{name}", 0), slow{gatetest.NewSource(""), time.Hour})
			}
			began := time.Now()
			r.Registry.MarkReady()
			<-r.Registry.WhenReady()
			items := r.Registry.Catalog(t.Context()).Sections[0].Items
			if took := time.Since(began).Round(time.Second); took != want || len(items[len(items)-1].Instances) != 1 {
				t.Errorf("ready after %v, with %+v", took, items)
			}
		})
	}
}

type reporter struct {
	*gatetest.Source

	reason atomic.Value
}

func (r *reporter) Condition() metav1.Condition {
	return metav1.Condition{Type: "Recording", Reason: r.reason.Load().(string), LastTransitionTime: metav1.Now()}
}

func TestASourcesOwnConditionIsInTheVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, src := gatetest.New(t, gatetest.Options{}), &reporter{Source: gatetest.NewSource("")}
		src.reason.Store("First")
		applied := r.Apply("shop", "changes", v1alpha1.McpResourceSpec{}, src)
		synctest.Wait()
		var calls atomic.Int64
		r.Registry.OnVerdict(func(registry.Key) { calls.Add(1) })
		for want, reason := range []string{"First", "Second"} {
			time.Sleep(time.Second)
			src.reason.Store(reason)
			src.Set("")
			synctest.Wait()
			if verdict, _ := r.Registry.Verdict(applied); verdict.Condition.Reason != reason || calls.Load() != int64(want) {
				t.Errorf("after %d calls, the condition is %+v", calls.Load(), verdict.Condition)
			}
		}
	})
}

func TestAParametersPatternIsBoundedAndMatchesTheWholeValue(t *testing.T) {
	r := gatetest.New(t, gatetest.Options{})
	apply := func(pattern string) *v1alpha1.McpResource {
		spec := v1alpha1.McpResourceSpec{URI: "s://shop/{name}", Parameters: []v1alpha1.Parameter{{Name: "name", Pattern: pattern}}}
		return r.Apply("shop", "pages", spec, gatetest.NewSource(""))
	}
	verdict, _ := r.Registry.Verdict(apply("(?:" + strings.Repeat(".", 1010) + "){1000}"))
	if verdict.Refusal == nil || verdict.Refusal.Reason != v1alpha1.ReasonInvalidPattern || !strings.Contains(verdict.Refusal.Message, "limit") {
		t.Errorf("a huge pattern gives %+v", verdict.Refusal)
	}
	apply("a|ab")
	for value, want := range map[string]bool{"a": true, "ab": true, "abc": false, "ca": false} {
		if _, err := r.Registry.Resolve("s://shop/" + value).Params(t.Context()); (err == nil) != want {
			t.Errorf("%s gives %v", value, err)
		}
	}
}

// Replicas of different releases compare this number.
func TestTheCatalogsDigestIsStable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry(t.Context())
		pages := resource("a", "pages", "s://a/{v}", 1)
		pages.Spec.Title, pages.Spec.Parameters = "Pages", []v1alpha1.Parameter{{Name: "v", Enum: []string{"x", "y"}}}
		r.Apply(pages)
		r.Apply(resource("a", "fixed", "s://a/x", 2))
		time.Sleep(time.Second)
		if got := r.Catalog(t.Context()).Digest; got != 7765483052468686615 {
			t.Errorf("the digest is %d", got)
		}
	})
}
