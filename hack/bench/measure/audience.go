package measure

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpres/mcpres/hack/bench/load"
)

// hearingPatience is how long a notification may take before it counts as lost.
const hearingPatience = 30 * time.Second

// audience is subscribers to one URI, who are told of one change at a time.
type audience struct {
	streams []*load.Stream
	// change numbers the latest change, and heard holds the latest that each subscriber was told of.
	change  atomic.Int64
	heard   []atomic.Int64
	waiting atomic.Int64
	last    chan time.Time
}

// gather returns an audience, which must be closed. Its subscribers are spread over the endpoints.
func gather(ctx context.Context, size int, uri string, endpoints ...load.Endpoint) (*audience, error) {
	a := &audience{streams: make([]*load.Stream, size), heard: make([]atomic.Int64, size), last: make(chan time.Time, 1)}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i := range size {
		group.Go(func() (err error) {
			if a.streams[i], err = endpoints[i%len(endpoints)].Subscribe(groupCtx, uri); err == nil {
				go a.listen(i)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// listen ends with its stream, and the next change then misses a subscriber.
func (a *audience) listen(i int) {
	for a.streams[i].Next() == nil {
		if change := a.change.Load(); a.heard[i].Swap(change) != change && a.waiting.Add(-1) == 0 {
			a.last <- time.Now()
		}
	}
}

// tell makes a change, and returns the time from before that until the last subscriber heard of it.
func (a *audience) tell(ctx context.Context, change func() error) (time.Duration, error) {
	a.waiting.Store(int64(len(a.streams)))
	a.change.Add(1)
	began := time.Now()
	if err := change(); err != nil {
		return 0, err
	}
	select {
	case last := <-a.last:
		return last.Sub(began), nil
	case <-time.After(hearingPatience):
		return 0, fmt.Errorf("%d of %d subscribers heard nothing", a.waiting.Load(), len(a.streams))
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// reached counts the subscribers who heard of the latest change.
func (a *audience) reached() (count int) {
	for i := range a.heard {
		if a.heard[i].Load() == a.change.Load() {
			count++
		}
	}
	return count
}

func (a *audience) close() {
	for _, stream := range a.streams {
		if stream != nil {
			stream.Close()
		}
	}
}
