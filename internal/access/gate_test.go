package access_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/gatetest"
)

type (
	spec = v1alpha1.McpResourceSpec
	line = gatetest.AuditLine
)

const admin = gatetest.Admin

// run runs a test on a clock of its own, so sleeping takes no time.
func run(t *testing.T, options gatetest.Options, test func(*testing.T, *gatetest.Replica)) {
	synctest.Test(t, func(t *testing.T) { test(t, gatetest.New(t, options)) })
}

func expectCode(t *testing.T, err error, want access.Code) {
	t.Helper()
	if err == nil || access.Explain(err).Code != want {
		t.Errorf("got %v, want the code %s", err, want)
	}
}

func expectAudit(t *testing.T, r *gatetest.Replica, want ...line) {
	t.Helper()
	if diff := cmp.Diff(want, r.TakeAudit()); diff != "" {
		t.Error(diff)
	}
}

// querier answers a query with its limit and its grep.
type querier struct{ *gatetest.Source }

func (querier) Query(_ context.Context, _ source.Params, query source.Query) (source.Content, error) {
	return source.Content{Data: fmt.Sprint(query.Limit, " ", query.Grep), MIMEType: source.Text}, nil
}

// hanging never answers.
type hanging struct{ *gatetest.Source }

func (hanging) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	<-ctx.Done()
	return source.Content{}, ctx.Err()
}

func TestAHiddenURIIsRefusedLikeAnAbsentOne(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, r *gatetest.Replica) {
		r.Apply("shop", "logs", spec{}, querier{gatetest.NewSource("")})
		ada := r.Caller("ada")
		for name, ask := range map[string]func(uri string) error{
			"read": func(uri string) error {
				_, err := r.Gate.Read(t.Context(), ada, uri)
				return err
			},
			"query": func(uri string) error {
				_, err := r.Gate.Query(t.Context(), ada, uri, source.Query{})
				return err
			},
			"wait": func(uri string) error {
				_, _, err := r.Gate.WaitFor(t.Context(), ada, uri, "", func(*content.Content) { t.Error("it waits") })
				return err
			},
			"subscribe": func(uri string) error { return r.Gate.Resubscribe(t.Context(), ada, uri) },
		} {
			hidden, absent := ask("mcp://shop/logs"), ask("mcp://shop/absent")
			if expectCode(t, hidden, access.NotFound); *access.Explain(hidden) != *access.Explain(absent) {
				t.Errorf("%s: %v differs from %v", name, hidden, absent)
			}
			expectAudit(t, r,
				line{Action: name, Decision: "forbidden", Caller: "ada", URI: "mcp://shop/logs", Resource: "shop/logs"},
				line{Action: name, Decision: "not_found", Caller: "ada", URI: "mcp://shop/absent"})
		}
	})
}

func TestAQueryIsRedactedCappedAuditedAndNotCached(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, r *gatetest.Replica) {
		const uri = "mcp://shop/logs"
		r.Apply("shop", "logs", spec{}, querier{gatetest.NewSource("")})
		caller := r.Caller(admin)
		for query, want := range map[source.Query]string{
			{Limit: 100, Grep: "password=hunter22"}: "100 password=[REDACTED]", {Limit: 1 << 30, Grep: "x"}: "1048576 x", {Grep: "y"}: "1048576 y",
		} {
			got, err := r.Gate.Query(t.Context(), caller, uri, query)
			if err != nil || got.Data != want {
				t.Fatalf("%+v gives %+v and %v", query, got.Content, err)
			}
			expectAudit(t, r, line{
				Action: "query", Decision: "allowed", Caller: admin, URI: uri, Resource: "shop/logs",
				Query: strings.Fields(want)[1], Bytes: len(want), Redactions: got.Redactions,
			})
		}
		_, err := r.Gate.Query(t.Context(), caller, uri, source.Query{Grep: strings.Repeat("a ", 1<<19)})
		expectCode(t, err, access.TooLarge)
		plain, _ := r.Serve("shop", "page", "text")
		_, err = r.Gate.Query(t.Context(), caller, plain, source.Query{})
		expectCode(t, err, access.Invalid)
	})
}

func TestAReadUnderWayFollowsItsMcpResourceAndItsCaller(t *testing.T) {
	for name, c := range map[string]struct {
		then     func(r *gatetest.Replica, hangUp func())
		decision string
	}{
		"an edit": {func(r *gatetest.Replica, _ func()) { r.Serve("shop", "page", "new") }, "allowed"},
		"a removal": {func(r *gatetest.Replica, _ func()) {
			r.Registry.Remove(registry.Key{Namespace: "shop", Name: "page"})
		}, "not_found"},
		"a hang-up": {func(_ *gatetest.Replica, hangUp func()) { hangUp() }, "canceled"},
	} {
		run(t, gatetest.Options{}, func(t *testing.T, r *gatetest.Replica) {
			r.Apply("shop", "page", spec{}, hanging{gatetest.NewSource("")})
			ctx, hangUp := context.WithCancel(t.Context())
			defer hangUp()
			go r.Gate.Read(ctx, r.Caller(admin), "mcp://shop/page")
			synctest.Wait()
			c.then(r, hangUp)
			synctest.Wait()
			if got := r.TakeAudit(); len(got) != 1 || got[0].Decision != c.decision {
				t.Errorf("after %s, the audit log has %+v", name, got)
			}
		})
	}
}

func TestASearchGoesInOrderAndWritesOneLine(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, r *gatetest.Replica) {
		for name, kind := range map[string]v1alpha1.Source{
			"a-logs": {PodLogs: &v1alpha1.PodLogsSource{}}, "z-problems": {Problems: &v1alpha1.ProblemsSource{}},
			"view": {Workload: &v1alpha1.WorkloadSource{}}, "remote": {HTTP: &v1alpha1.HTTPSource{}}, "c-page": {},
		} {
			r.Apply("shop", name, spec{Source: kind}, gatetest.NewSource(name))
		}
		r.Apply("shop", "b-pages", spec{URI: "mcp://shop/b/{n}", Parameters: []v1alpha1.Parameter{{Name: "n", Enum: []string{"1", "2"}}}}, gatetest.NewSource("b"))
		r.Apply("shop", "unlisted", spec{URI: "mcp://shop/u/{n}"}, gatetest.NewSource(""))
		r.Apply("shop", "stuck", spec{}, hanging{gatetest.NewSource("")})
		r.Serve("bank", "hidden", "text")
		r.Permissions.Grant("ada", "shop", "")
		synctest.Wait()

		var visited []string
		omitted, err := r.Gate.Search(t.Context(), r.Caller("ada"), "", "password=hunter22", func(uri string, reading access.Reading) (shown, more bool) {
			visited = append(visited, strings.TrimPrefix(uri, "mcp://shop/"))
			return reading.Data == "b", true
		})
		if want := []string{"z-problems", "b/1", "c-page", "b/2", "a-logs"}; err != nil || !slices.Equal(visited, want) {
			t.Errorf("visited %q, with %v", visited, err)
		}
		if want := (access.Omitted{Remote: 1, Failed: 1, Views: 1, Unlisted: 1}); omitted != want {
			t.Errorf("omitted %+v", omitted)
		}
		expectAudit(t, r, line{
			Action: "search", Decision: "allowed", Caller: "ada", Query: "password=[REDACTED]",
			Searched: 5, Shown: []string{"mcp://shop/b/1", "mcp://shop/b/2"}, Bytes: 2,
		})
	})
}

func TestACallersTextStaysInItsAuditField(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, r *gatetest.Replica) {
		for uri, want := range map[string]string{
			`s://x","caller":"root`: `s://x","caller":"root`, "s://x\\": "s://x\\", "s://\n\x1b\u2028é": "s://\n\x1b\u2028é", "s://\xff": "s://\ufffd",
		} {
			r.Gate.Read(t.Context(), r.Caller("ada"), uri)
			expectAudit(t, r, line{Action: "read", Decision: "not_found", Caller: "ada", URI: want})
		}
	})
}

func TestLimitsHoldForEachCallerAndAreGivenBack(t *testing.T) {
	run(t, gatetest.Options{Limits: access.Limits{Rate: 100, Requests: 1, Sessions: 1}}, func(t *testing.T, r *gatetest.Replica) {
		ada, bob := r.Caller("ada"), r.Caller("bob")
		for name, hold := range map[string]func(access.Caller) (func(), error){
			"requests": func(caller access.Caller) (func(), error) {
				_, done, err := r.Gate.Admit(t.Context(), auth.Token(caller.Name), "")
				return done, err
			},
			"sessions": func(caller access.Caller) (func(), error) { return r.Gate.Hold(t.Context(), caller, access.Session) },
			"replies": func(caller access.Caller) (func(), error) {
				return r.Gate.HoldBytes(t.Context(), caller, access.Reply, 40<<20)
			},
		} {
			release, err := hold(ada)
			if _, other := hold(bob); err != nil || other != nil {
				t.Fatalf("%s: %v, %v", name, err, other)
			}
			_, err = hold(ada)
			if expectCode(t, err, access.RateLimited); !strings.Contains(fmt.Sprint(err), name) {
				t.Errorf("%v does not name the %s", err, name)
			}
			release()
			if release, err = hold(ada); err != nil {
				t.Fatalf("%s were not given back: %v", name, err)
			}
			release()
		}
	})
}

func TestAWaitEndsWithAChangeOrItsDeadline(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, r *gatetest.Replica) {
		uri, page := r.Serve("shop", "page", "first")
		wait := func(timeout time.Duration, waiting func()) (string, bool) {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			last, changed, err := r.Gate.WaitFor(ctx, r.Caller(admin), uri, "", func(*content.Content) { waiting() })
			if err != nil {
				t.Fatal(err)
			}
			return last.Data, changed
		}
		if text, changed := wait(0, func() {}); text != "first" || changed {
			t.Errorf("a wait of no time gives %q and %t", text, changed)
		}
		if text, changed := wait(time.Minute, func() { page.Set("second") }); text != "second" || !changed {
			t.Errorf("a wait through a change gives %q and %t", text, changed)
		}
	})
}

// cachedRead returns all that the gate does for a read of unchanged content.
func cachedRead(t testing.TB, uri string) func() {
	r := gatetest.New(t, gatetest.Options{Reviews: true, Audit: io.Discard, Limits: access.Limits{Rate: 1e9, Requests: 100}})
	r.Serve("shop", "page", "text")
	r.Apply("shop", "pages", spec{URI: "pages://shop/{kind}/{name}"}, gatetest.NewSource("text"))
	// As long as a ServiceAccount's.
	token := auth.Token("ada " + strings.Repeat("t", 1000))
	r.Permissions.Grant("ada", "shop", "")
	return func() {
		caller, done, err := r.Gate.Admit(t.Context(), token, "192.0.2.1")
		if err == nil {
			_, err = r.Gate.Read(t.Context(), caller, uri)
			done()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func BenchmarkCachedRead(b *testing.B) {
	for name, uri := range map[string]string{"fixed": "mcp://shop/page", "template": "pages://shop/deployment/checkout"} {
		b.Run(name, func(b *testing.B) {
			read := cachedRead(b, uri)
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
		})
	}
}
