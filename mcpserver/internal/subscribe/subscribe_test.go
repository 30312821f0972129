package subscribe_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/testing/gatetest"
	"github.com/mcpres/mcpres/mcpserver/internal/subscribe"
)

const listChanged = "(list changed)"

// stream records what it is sent. While it is stalled, it loses that instead, once it has ended.
type stream struct {
	ctx     context.Context
	cancel  context.CancelFunc
	stalled bool

	mu    sync.Mutex
	heard []string
}

func (s *stream) Updated(uri string) {
	if s.stalled {
		<-s.ctx.Done()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, uri)
}

func (s *stream) ListChanged() { s.Updated(listChanged) }
func (s *stream) End()         { s.cancel() }

// expect lets some time pass, and checks what the stream has been sent since the last call.
func (s *stream) expect(t *testing.T, want ...string) {
	t.Helper()
	time.Sleep(3 * time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Sort(s.heard); !slices.Equal(s.heard, want) {
		t.Errorf("the stream was sent %q, want %q", s.heard, want)
	}
	s.heard = nil
}

type site struct {
	*gatetest.Replica

	t   *testing.T
	hub *subscribe.Hub
}

// run runs a test on a clock of its own, so sleeping takes no time.
func run(t *testing.T, options gatetest.Options, test func(*testing.T, site)) {
	synctest.Test(t, func(t *testing.T) {
		r := gatetest.New(t, options)
		test(t, site{r, t, subscribe.NewHub(r.Gate, r.Metrics)})
	})
}

func (s site) subscriber(user string, uris ...string) *subscribe.Subscriber {
	subscriber := s.hub.NewSubscriber()
	s.t.Cleanup(subscriber.Close)
	for _, uri := range uris {
		if err := subscriber.Subscribe(s.t.Context(), s.Caller(user), uri); err != nil {
			s.t.Fatal(err)
		}
	}
	return subscriber
}

func (s site) attach(subscriber *subscribe.Subscriber, user string, stalled bool) *stream {
	out := &stream{stalled: stalled}
	out.ctx, out.cancel = context.WithCancel(s.t.Context())
	subscriber.Attach(out.ctx, s.Caller(user), out)
	return out
}

func (s site) listen(user string, uris ...string) *stream {
	return s.attach(s.subscriber(user, uris...), user, false)
}

func TestAStreamThatReconnectsDuringAFirstDeliveryGetsIt(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		uri, source := s.Serve("shop", "page", "first")
		subscriber := s.subscriber(gatetest.Admin, uri)
		s.attach(subscriber, gatetest.Admin, true)
		source.Set("second")
		synctest.Wait()
		s.attach(subscriber, gatetest.Admin, false).expect(t, uri)
	})
}

func TestANewStreamIsSentWhatWasMissedOrMayHaveBeen(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		missed, missedSource := s.Serve("shop", "missed", "first")
		sent, sentSource := s.Serve("shop", "sent", "first")
		quiet, _ := s.Serve("shop", "quiet", "first")
		subscriber := s.subscriber(gatetest.Admin, missed, sent, quiet)
		first := s.attach(subscriber, gatetest.Admin, false)
		sentSource.Set("second")
		first.expect(t, sent)
		first.End()
		for _, text := range []string{"second", "third"} {
			missedSource.Set(text)
			synctest.Wait()
		}
		s.attach(subscriber, gatetest.Admin, false).expect(t, missed, sent)
	})
}

func TestStalledStreamsDelayNoOther(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		uri, source := s.Serve("shop", "page", "first")
		var reading []*stream
		for i := range 300 {
			if out := s.attach(s.subscriber(gatetest.Admin, uri), gatetest.Admin, i%30 != 0); !out.stalled {
				reading = append(reading, out)
			}
		}
		source.Set("second")
		synctest.Wait()
		for _, out := range reading {
			if len(out.heard) != 1 {
				t.Fatalf("with no time passed, a stream has been sent %q", out.heard)
			}
		}
	})
}

func TestARefusedSubscriptionCountsAgainstTheRate(t *testing.T) {
	run(t, gatetest.Options{Limits: access.Limits{Rate: 5, Requests: 1, Subscriptions: 100}}, func(t *testing.T, s site) {
		subscriber, caller := s.subscriber(gatetest.Admin), s.Caller(gatetest.Admin)
		for i := range 50 {
			uri, _ := s.Serve("shop", fmt.Sprint("page-", i), "text")
			if err := subscriber.Subscribe(t.Context(), caller, uri); err != nil {
				t.Fatalf("a granted subscription gives %v", err)
			}
		}
		// The burst is ten, and the request itself took one.
		for i, want := range append(slices.Repeat([]access.Code{access.NotFound}, 9), access.RateLimited) {
			if got := access.Explain(subscriber.Subscribe(t.Context(), caller, "mcp://shop/absent")).Code; got != want {
				t.Fatalf("refusal %d is %s, want %s", i, got, want)
			}
		}
	})
}

func TestAChangeIsWithheldUntilTheCallerMayHearIt(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		uri, source := s.Serve("shop", "page", "first")
		s.Permissions.Grant("ada", "shop", "")
		out := s.listen("ada", uri)

		s.Permissions.Revoke("ada", "shop", "")
		source.Set("second")
		out.expect(t)
		s.Permissions.Grant("ada", "shop", "page")
		out.expect(t, uri)

		s.Permissions.Down.Store(true)
		source.Set("third")
		out.expect(t)
		s.Permissions.Down.Store(false)
		out.expect(t, uri)
	})
}

func TestAHiddenOwnerLooksLikeARemoval(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		const uri = "s://shop/page"
		s.Apply("shop", "any", v1alpha1.McpResourceSpec{URI: "s://shop/{name}"}, gatetest.NewSource("open"))
		s.Permissions.Grant("ada", "shop", "any")
		out := s.listen("ada", uri)

		hidden := gatetest.NewSource("hidden")
		s.Apply("shop", "hidden", v1alpha1.McpResourceSpec{URI: uri}, hidden)
		out.expect(t, uri)
		hidden.Set("still hidden")
		out.expect(t)
		s.Registry.Remove(registry.Key{Namespace: "shop", Name: "hidden"})
		out.expect(t, uri)
	})
}

func TestOnlyChangesToTheCallersOwnListAreAnnounced(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		s.Permissions.Grant("ada", "shop", "")
		subscriber := s.subscriber("ada")
		if err := subscriber.WatchList(t.Context(), s.Caller("ada")); err != nil {
			t.Fatal(err)
		}
		out := s.attach(subscriber, "ada", false)
		s.Serve("bank", "page", "text")
		out.expect(t)
		s.Serve("shop", "page", "text")
		out.expect(t, listChanged)
		s.Permissions.Revoke("ada", "shop", "")
		out.expect(t, listChanged)

		// A list that was shown and has changed back by the next check.
		time.Sleep(time.Second / 2)
		s.Permissions.Grant("ada", "bank", "")
		if _, err := s.Gate.List(t.Context(), s.Caller("ada"), ""); err != nil {
			t.Fatal(err)
		}
		s.Permissions.Revoke("ada", "bank", "")
		out.expect(t, listChanged)
	})
}

func TestStreamsEndWithTheirTokenAndAfterALongOutage(t *testing.T) {
	run(t, gatetest.Options{}, func(t *testing.T, s site) {
		revoked, other := s.listen("ada"), s.listen("bob")
		s.Permissions.RevokeToken("ada")
		time.Sleep(2 * time.Second)
		if revoked.ctx.Err() == nil {
			t.Error("a stream outlived its token")
		}
		s.Permissions.Down.Store(true)
		if time.Sleep(55 * time.Second); other.ctx.Err() != nil {
			t.Error("a stream ended early in an outage")
		}
		if time.Sleep(10 * time.Second); other.ctx.Err() == nil {
			t.Error("a stream outlived a minute of outage")
		}
	})
}

func TestAnIdleStreamsReviewsDoNotGrowWithTheNamespaces(t *testing.T) {
	for _, namespaces := range []int{10, 100} {
		run(t, gatetest.Options{Reviews: true}, func(t *testing.T, s site) {
			for i := range namespaces {
				s.Serve(fmt.Sprint("team-", i), "page", "text")
			}
			s.Permissions.Grant("ada", "team-0", "")
			subscriber := s.subscriber("ada")
			if err := subscriber.WatchList(t.Context(), s.Caller("ada")); err != nil {
				t.Fatal(err)
			}
			out := s.attach(subscriber, "ada", false)

			const idle = 600
			before := s.Permissions.AccessReviews.Load()
			time.Sleep(idle * time.Second)
			if reviews := s.Permissions.AccessReviews.Load() - before; reviews > idle*2/3 {
				t.Errorf("with %d namespaces, %d idle seconds took %d reviews", namespaces, idle, reviews)
			}

			s.Permissions.Revoke("ada", "team-0", "")
			time.Sleep(7 * time.Second) // and expect waits three more
			out.expect(t, listChanged)
			s.Permissions.Grant("ada", "team-1", "")
			time.Sleep(time.Duration(namespaces+1) * 2 * time.Second)
			out.expect(t, listChanged)
		})
	}
}

// BenchmarkDelivery measures one change that 10,000 subscribers are told of, without the writes.
func BenchmarkDelivery(b *testing.B) {
	const subscribers = 10_000
	r := gatetest.New(b, gatetest.Options{Reviews: true, Audit: io.Discard})
	hub, caller := subscribe.NewHub(r.Gate, r.Metrics), r.Caller(gatetest.Admin)
	uri, source := r.Serve("shop", "page", "")
	var told countingStream
	for range subscribers {
		subscriber := hub.NewSubscriber()
		if err := subscriber.Subscribe(b.Context(), caller, uri); err != nil {
			b.Fatal(err)
		}
		subscriber.Attach(b.Context(), caller, &told)
	}
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		told.Add(subscribers)
		source.Set(fmt.Sprint(i))
		told.Wait()
	}
}

type countingStream struct{ sync.WaitGroup }

func (s *countingStream) Updated(string) { s.Done() }
func (*countingStream) ListChanged()     {}
func (*countingStream) End()             {}
