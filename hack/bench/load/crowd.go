package load

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Exchange is a request, and a reply to it that has been parsed and checked.
type Exchange struct{ request, reply []byte }

// Plan returns what the i-th Client of a Crowd is to repeat.
type Plan func(client *Client, i int) ([]Exchange, error)

// Crowd is Clients that each send a request as soon as the last is answered.
type Crowd struct {
	members []member
	// Answered counts the requests of every Run.
	Answered int
}

type member struct {
	client    *Client
	exchanges []Exchange
	next      int
}

// NewCrowd connects a Crowd, which must be closed.
func NewCrowd(ctx context.Context, endpoint Endpoint, size int, plan Plan) (*Crowd, error) {
	crowd := &Crowd{members: make([]member, size)}
	var group errgroup.Group
	for i := range crowd.members {
		group.Go(func() (err error) {
			m := &crowd.members[i]
			if m.client, err = endpoint.Connect(ctx); err == nil {
				m.exchanges, err = plan(m.client, i)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		crowd.Close()
		return nil, err
	}
	return crowd, nil
}

// Run returns the replies a second over a period. It fails if one differs from the one that was checked.
func (c *Crowd) Run(ctx context.Context, period time.Duration) (float64, error) {
	var over atomic.Bool
	var answered atomic.Int64
	var group errgroup.Group
	began := time.Now()
	defer time.AfterFunc(period, func() { over.Store(true) }).Stop()
	for i := range c.members {
		group.Go(func() error {
			count, err := c.members[i].repeat(&over)
			answered.Add(count)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	c.Answered += int(answered.Load())
	return float64(answered.Load()) / time.Since(began).Seconds(), ctx.Err()
}

func (m *member) repeat(over *atomic.Bool) (count int64, err error) {
	for ; !over.Load(); count++ {
		exchange := m.exchanges[m.next%len(m.exchanges)]
		m.next++
		reply, err := m.client.Do(exchange.request)
		if err != nil {
			return count, err
		}
		if !bytes.Equal(reply, exchange.reply) {
			return count, fmt.Errorf("a reply changed from %.200q to %.200q", exchange.reply, reply)
		}
	}
	return count, nil
}

// Close hangs up.
func (c *Crowd) Close() {
	for _, m := range c.members {
		if m.client != nil {
			m.client.Close()
		}
	}
}
