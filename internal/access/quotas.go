package access

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Limits are what one caller may use of one replica. With a Rate of 0, none of them applies.
type Limits struct {
	// Rate is in requests a second. A burst may be twice that.
	Rate float64
	// The rest are how many may be open at once.
	Requests, Sessions, Streams, Subscriptions int
}

// Holding is a kind of thing that a caller keeps open.
type Holding int

// The things that are limited.
const (
	request Holding = iota
	Session
	Stream
	subscription
	holdings
)

var holdingNames = [holdings]string{"requests", "sessions", "streams", "subscriptions"}

// sweepEvery is how often the callers who use nothing are forgotten.
const sweepEvery = time.Minute

type quotas struct {
	rate rate.Limit
	most [holdings]int

	mu    sync.Mutex
	usage map[string]*usage
	swept time.Time
}

type usage struct {
	requests *rate.Limiter
	open     [holdings]int
	rooms    rooms
}

func newQuotas(limits Limits) *quotas {
	return &quotas{
		rate: rate.Limit(limits.Rate), most: [holdings]int{limits.Requests, limits.Sessions, limits.Streams, limits.Subscriptions},
		usage: map[string]*usage{},
	}
}

// Hold counts a session or a stream against the caller's limit, until release is called.
func (g *Gate) Hold(ctx context.Context, caller Caller, what Holding) (release func(), err error) {
	if release, err = g.quotas.hold(caller.Name, what); err != nil {
		return nil, g.refuse(ctx, event{caller: caller, action: "request"}, err)
	}
	return release, nil
}

// AtLimit reports whether Hold would refuse.
func (g *Gate) AtLimit(caller Caller, what Holding) bool {
	q := g.quotas
	q.mu.Lock()
	defer q.mu.Unlock()
	u := q.usage[caller.Name]
	return u != nil && u.open[what] >= q.most[what]
}

func (q *quotas) request(caller string) (func(), error) { return q.hold(caller, request) }

// hold returns a function that releases, once, however often it is called.
func (q *quotas) hold(caller string, what Holding) (func(), error) {
	if q.rate == 0 {
		return func() {}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	u := q.of(caller)
	if what == request && !u.requests.Allow() {
		return nil, &Error{Code: RateLimited, Message: fmt.Sprintf("over the limit of %v requests a second (--rate-limit); slow down", float64(q.rate))}
	}
	if u.open[what] >= q.most[what] {
		return nil, &Error{Code: RateLimited, Message: fmt.Sprintf("at the limit of %d open %s (--max-%[2]s); close some first", q.most[what], holdingNames[what])}
	}
	u.open[what]++
	held := true
	return func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if held {
			held = false
			u.open[what]--
		}
	}, nil
}

func (q *quotas) of(caller string) *usage {
	if u := q.usage[caller]; u != nil {
		return u
	}
	if time.Since(q.swept) > sweepEvery {
		q.swept = time.Now()
		for name, u := range q.usage {
			if u.open == [holdings]int{} && u.requests.Tokens() >= float64(u.requests.Burst()) {
				delete(q.usage, name)
			}
		}
	}
	u := &usage{requests: rate.NewLimiter(q.rate, int(math.Ceil(2*float64(q.rate)))), rooms: newRooms()}
	q.usage[caller] = u
	return u
}
