package notify_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/testing/gatetest"
)

// peer is another replica, as a test wants it to answer.
type peer struct {
	silent, gone atomic.Bool
	behindIn     atomic.Value // a namespace
	left         atomic.Pointer[time.Time]

	requests, questions, drops atomic.Int64
}

type peers map[string]*peer

func (p peers) Serving(context.Context) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(p)), func(name string) bool { return p[name].gone.Load() })
}

func (p peers) LastLeft() (last time.Time) {
	for _, other := range p {
		if left := other.left.Load(); left != nil && left.After(last) {
			last = *left
		}
	}
	return last
}

func (peers) Marks(string) kubewatch.Marks { return nil }

func (p peers) Ask(ctx context.Context, name string, questions []notify.Question) ([]notify.Answer, error) {
	asked := p[name]
	if asked.gone.Load() {
		return nil, notify.ErrPeerGone
	}
	asked.requests.Add(1)
	if asked.silent.Load() {
		<-ctx.Done()
		return nil, errors.New("no answer")
	}
	time.Sleep(time.Millisecond)
	answers := make([]notify.Answer, len(questions))
	for i, question := range questions {
		if asked.questions.Add(1); question.Drop {
			asked.drops.Add(1)
		}
		answers[i].Behind = asked.behindIn.Load() == question.Namespace
	}
	return answers, nil
}

// listener notes when it is told.
type listener struct {
	mu    sync.Mutex
	times []time.Time
}

func (l *listener) Changed() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.times = append(l.times, time.Now())
}

// during lets time pass, and returns how long after its start the listener was told.
func (l *listener) during(d time.Duration) (delays []time.Duration) {
	start := time.Now()
	time.Sleep(d)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, at := range l.times {
		delays = append(delays, at.Sub(start).Truncate(100*time.Millisecond))
	}
	l.times = nil
	return delays
}

func subscribed(t *testing.T, r *gatetest.Replica, namespace, name string) (*listener, *gatetest.Source) {
	uri, source := r.Serve(namespace, name, "first")
	l := &listener{}
	r.Notifier.Listen(t.Context(), uri, l)
	return l, source
}

func expectTold(t *testing.T, got []time.Duration, want ...time.Duration) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("told after %v, want %v", got, want)
	}
}

func TestOnlyARealChangeOrALastingOutageIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, source := subscribed(t, gatetest.New(t, gatetest.Options{}), "shop", "page")
		source.Set("first")
		expectTold(t, l.during(time.Minute))
		source.Set("second")
		expectTold(t, l.during(time.Minute), 0)
		source.Fail(errors.New("away"))
		expectTold(t, l.during(4*time.Second))
		source.Set("second")
		expectTold(t, l.during(time.Minute))
		source.Fail(errors.New("away"))
		expectTold(t, l.during(time.Minute), 5500*time.Millisecond)
	})
}

func TestAnUnreachablePeerCostsTheSameForAnyNumberOfURIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const uris = 500
		healthy, unreachable := &peer{}, &peer{}
		unreachable.silent.Store(true)
		r := gatetest.New(t, gatetest.Options{Peers: peers{"healthy": healthy, "unreachable": unreachable}})
		l, source := subscribed(t, r, "shop", "page")
		for i := range uris - 1 {
			subscribed(t, r, "shop", fmt.Sprint("page-", i))
		}
		l.during(10 * time.Minute)
		if requests := unreachable.requests.Load(); requests > 10*60/2 {
			t.Errorf("the unreachable peer got %d requests in ten minutes", requests)
		}
		if questions, drops := healthy.questions.Load(), healthy.drops.Load(); questions != uris || drops != uris || healthy.requests.Load() > 10 {
			t.Errorf("the healthy peer got %d questions in %d requests, and dropped %d copies", questions, healthy.requests.Load(), drops)
		}
		if reads := source.Reads.Load(); reads != 1 {
			t.Errorf("the source was read %d times", reads)
		}

		// Nobody waits for a peer that is known to be silent. Reminders follow, and a last one when it answers.
		source.Set("second")
		expectTold(t, l.during(10*time.Second), 0, time.Second, 3*time.Second, 7*time.Second)
		unreachable.silent.Store(false)
		if told := l.during(4 * time.Second); len(told) != 1 || unreachable.drops.Load() != uris {
			t.Errorf("when the peer is back: told after %v, and it dropped %d copies", told, unreachable.drops.Load())
		}
		expectTold(t, l.during(time.Hour))
	})
}

func TestANotificationWaitsOnlyForAPeerThatLagsInItsNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := &peer{}
		r := gatetest.New(t, gatetest.Options{Peers: peers{"other": other}})
		shop, shopSource := subscribed(t, r, "shop", "page")
		bank, bankSource := subscribed(t, r, "bank", "page")
		time.Sleep(time.Second)

		other.behindIn.Store("shop")
		dropped := other.drops.Load()
		shopSource.Set("second")
		time.Sleep(100 * time.Millisecond)
		bankSource.Set("second")
		expectTold(t, bank.during(100*time.Millisecond), 0)
		expectTold(t, shop.during(100*time.Millisecond))
		other.behindIn.Store("")
		if told := shop.during(time.Minute); len(told) != 1 || told[0] > 200*time.Millisecond {
			t.Errorf("after the peer caught up, told after %v", told)
		}
		if drops := other.drops.Load() - dropped; drops != 2 {
			t.Errorf("two changes made the peer drop %d copies", drops)
		}

		// A second is the longest wait. The peer may have misled someone before it went.
		other.behindIn.Store("shop")
		shopSource.Set("third")
		expectTold(t, shop.during(1100*time.Millisecond), time.Second)
		other.gone.Store(true)
		if told := shop.during(time.Hour); len(told) != 1 {
			t.Errorf("after the peer went, told after %v", told)
		}
	})
}

// The subscriber's first read may have gone to that peer.
func TestASubscriberIsToldWhenAPeerLeavesBeforeItHasCaughtUp(t *testing.T) {
	for _, after := range []time.Duration{time.Microsecond, 100 * time.Millisecond, 1500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			other := &peer{}
			other.behindIn.Store("shop")
			l, _ := subscribed(t, gatetest.New(t, gatetest.Options{Peers: peers{"other": other}}), "shop", "page")
			expectTold(t, l.during(after))
			other.gone.Store(true)
			if told := l.during(time.Hour); len(told) == 0 || told[0] > time.Second {
				t.Errorf("the peer left after %v, and the subscriber was told after %v", after, told)
			}
		})
	}
}

// The content went from A to B and back while this replica's watch was broken, and only the peer served B.
func TestASubscriberIsToldOnceOfWhatAPeerMayHaveServedBeforeItLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := &peer{}
		l, source := subscribed(t, gatetest.New(t, gatetest.Options{Peers: peers{"other": other}}), "shop", "page")
		expectTold(t, l.during(time.Minute))
		other.gone.Store(true)
		other.left.Store(new(time.Now()))
		expectTold(t, l.during(time.Minute))
		source.Set("first")
		expectTold(t, l.during(time.Minute), 0)
		source.Set("first")
		expectTold(t, l.during(time.Minute))
	})
}

func TestAPeersQuestionIsAnsweredFromTheRegistryAndWhatWasServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := gatetest.New(t, gatetest.Options{})
		uri, source := r.Serve("shop", "page", "first")
		read := func() string {
			served, err := r.Notifier.Read(t.Context(), r.Registry.Resolve(uri))
			if err != nil {
				t.Fatal(err)
			}
			return served.Version
		}
		version, at := read(), time.Now()
		for question, want := range map[*notify.Question]bool{
			{URI: uri, Owner: "shop/page/1"}: true, {URI: uri, Owner: "shop/page/2"}: false, {URI: uri}: false, {URI: "mcp://shop/absent"}: true,
			{Catalog: r.Registry.Catalog(t.Context()).Digest}: true, {Catalog: 1}: false,
		} {
			if got := r.Notifier.Agrees(t.Context(), *question); got != want {
				t.Errorf("%+v: agrees is %t", *question, got)
			}
		}
		if got := r.Notifier.Settle(notify.Question{URI: uri, State: version}); !got.IsZero() || read() != version || source.Reads.Load() != 1 {
			t.Errorf("another state was served at %v, and there were %d reads", got, source.Reads.Load())
		}
		if got := r.Notifier.Settle(notify.Question{URI: uri, State: "newer", Drop: true}); !got.Equal(at) || read() != version || source.Reads.Load() != 2 {
			t.Errorf("another state was served at %v, and there were %d reads", got, source.Reads.Load())
		}
	})
}
