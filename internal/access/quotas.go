package access

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

// Limits are what one caller may use of one replica. With a Rate of 0, none of them applies.
type Limits struct {
	// Rate is in requests a second. A burst may be twice that.
	Rate float64
	// The rest are how many may be open at once.
	Requests, Sessions, Streams, Subscriptions, Queries int
}

// Holding is a kind of thing that a caller keeps open.
type Holding int

// The things whose number is limited.
const (
	request Holding = iota
	Session
	Stream
	subscription
	promQuery
	holdings
)

var holdingNames = [holdings]string{"requests", "sessions", "streams", "subscriptions", "queries"}

// Payload is a kind of data whose bytes are limited. Counting requests does not bound memory well enough:
// each may hold a megabyte of body, or sixteen of a reply that its client does not read.
type Payload int

// The kinds of Payload.
const (
	Body Payload = iota
	Reply
	payloads
)

var (
	payloadNames  = [payloads]string{"request bodies", "replies"}
	payloadLimits = [payloads]int64{8 << 20, 32 << 20}
)

const (
	// Small is the size up to which a body or a reply is not counted.
	Small = 64 << 10
	// payloadWait is how long a large one waits for its caller's earlier ones to end.
	payloadWait = 5 * time.Second
	// sweepEvery is how often the callers who use nothing are forgotten.
	sweepEvery = time.Minute
)

// quotas hold each caller to the Limits.
type quotas struct {
	rate rate.Limit
	most [holdings]int

	mu    sync.Mutex // guards usage, swept and each usage's open; never held during a wait
	usage map[string]*usage
	swept time.Time
}

type usage struct {
	requests *rate.Limiter
	open     [holdings]int
	bytes    [payloads]*semaphore.Weighted
}

func newQuotas(limits Limits) *quotas {
	return &quotas{
		rate: rate.Limit(limits.Rate), most: [holdings]int{limits.Requests, limits.Sessions, limits.Streams, limits.Subscriptions, limits.Queries},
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

// HoldBytes counts a body or a reply against the caller's limit until release is called, which must be
// done once.
func (g *Gate) HoldBytes(ctx context.Context, caller Caller, what Payload, bytes int) (release func(), err error) {
	q := g.quotas
	if bytes <= Small || q.rate == 0 {
		return func() {}, nil
	}
	q.mu.Lock()
	held := q.of(caller.Name).bytes[what]
	q.mu.Unlock()

	// One that is over the limit by itself takes all of it.
	size := min(int64(bytes), payloadLimits[what])
	if !held.TryAcquire(size) {
		waitCtx, cancel := context.WithTimeout(ctx, payloadWait)
		defer cancel()
		if held.Acquire(waitCtx, size) != nil {
			message := fmt.Sprintf("at the limit of %d MiB in %s in progress; wait for some to finish", payloadLimits[what]>>20, payloadNames[what])
			return nil, g.Refuse(ctx, caller, &Error{Code: RateLimited, Message: message})
		}
	}
	return func() { held.Release(size) }, nil
}

// admit counts a request against the caller's rate, and as open until release is called.
func (q *quotas) admit(caller string) (release func(), err error) {
	if err := q.spend(caller); err != nil {
		return nil, err
	}
	return q.hold(caller, request)
}

// spend counts one request against the caller's rate.
func (q *quotas) spend(caller string) error {
	if q.rate == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.of(caller).requests.Allow() {
		return &Error{Code: RateLimited, Message: fmt.Sprintf("over the limit of %v requests a second (--rate-limit); slow down", float64(q.rate))}
	}
	return nil
}

// hold returns a function that releases, once, however often it is called.
func (q *quotas) hold(caller string, what Holding) (release func(), err error) {
	if q.rate == 0 {
		return func() {}, nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	u := q.of(caller)
	if u.open[what] >= q.most[what] {
		return nil, &Error{Code: RateLimited, Message: fmt.Sprintf("at the limit of %d open %s (--max-%[2]s); close some first", q.most[what], holdingNames[what])}
	}
	u.open[what]++
	return sync.OnceFunc(func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		u.open[what]--
	}), nil
}

// of needs mu.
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
	u := &usage{requests: rate.NewLimiter(q.rate, int(math.Ceil(2*float64(q.rate))))}
	for what, limit := range payloadLimits {
		u.bytes[what] = semaphore.NewWeighted(limit)
	}
	q.usage[caller] = u
	return u
}
