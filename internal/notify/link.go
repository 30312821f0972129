package notify

import (
	"context"
	"errors"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	// askTimeout is how long a peer has to answer a batch.
	askTimeout = time.Second

	// A peer that is behind or silent is asked again after half the time that it has been so, within these
	// bounds. Most lag ends within milliseconds, and a lasting one then costs a request every two seconds.
	minPause = 2 * time.Millisecond
	maxPause = 2 * time.Second
)

// link is the state of one peer: the questions that it has yet to catch up with, and whether it answers.
// It has one goroutine, run, which has one request under way at a time and ends when no question is left.
// barrier.mu guards the fields.
type link struct {
	barrier *barrier
	peer    string
	wake    async.Signal

	pending map[subject]*pending
	// silentSince is when the peer stopped answering, or zero. Nobody waits for a silent peer, and it is
	// asked only one question, at retryAt, until it answers again.
	silentSince, retryAt time.Time
}

// pending is an inquiry's question to one peer.
type pending struct {
	about   subject
	inquiry *inquiry
	due     time.Time
	drop    bool // the peer has yet to be told to drop its copy
	awaited bool // it counts in inquiry.awaited
}

// pause returns how long to wait before asking again about a matter that has been open this long.
func pause(open time.Duration) time.Duration { return min(max(open/2, minPause), maxPause) }

func (b *barrier) startLink(peer string) *link {
	l := &link{barrier: b, peer: peer, wake: async.NewSignal(), pending: map[subject]*pending{}}
	go l.run(b.ctx)
	return l
}

// add needs barrier.mu.
func (l *link) add(about subject, i *inquiry) {
	p := &pending{about: about, inquiry: i, drop: i.question.Drop, awaited: l.silentSince.IsZero()}
	if earlier := l.pending[about]; earlier != nil {
		p.drop = p.drop || earlier.drop
		earlier.stopAwaiting()
	}
	l.pending[about] = p
	i.behind++
	if p.awaited {
		i.awaited++
		l.wake.Send()
	}
}

func (p *pending) stopAwaiting() {
	if !p.awaited {
		return
	}
	p.awaited = false
	if p.inquiry.awaited--; p.inquiry.awaited == 0 {
		close(p.inquiry.released)
	}
}

func (l *link) run(ctx context.Context) {
	for ctx.Err() == nil {
		batch, questions, next := l.nextBatch(time.Now())
		if len(batch) > 0 {
			answers, err := l.send(ctx, questions)
			l.record(time.Now(), batch, answers, err)
			continue
		}
		if next.IsZero() {
			return
		}
		select {
		case <-l.wake:
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
		}
	}
}

// nextBatch returns the questions that are due, or else when the next one is. With none left at all, it
// removes the link and returns nothing.
func (l *link) nextBatch(now time.Time) (batch []*pending, questions []Question, next time.Time) {
	l.barrier.mu.Lock()
	defer l.barrier.mu.Unlock()
	size := MaxBatch
	if !l.silentSince.IsZero() {
		if size = 1; now.Before(l.retryAt) {
			return nil, nil, l.retryAt
		}
	}
	for about, p := range l.pending {
		switch {
		case p.inquiry.abandoned(now):
			delete(l.pending, about)
		case !p.due.After(now):
			question := p.inquiry.question
			question.Drop = p.drop
			if batch, questions = append(batch, p), append(questions, question); len(batch) == size {
				return batch, questions, now
			}
		case next.IsZero() || p.due.Before(next):
			next = p.due
		}
	}
	if len(l.pending) == 0 {
		delete(l.barrier.links, l.peer)
	}
	return batch, questions, next
}

func (l *link) send(ctx context.Context, questions []Question) (answers []Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	err = recovery.Call(ctx, func() error {
		answers, err = l.barrier.peers.Ask(ctx, l.peer, questions)
		return err
	})
	return answers, err
}

// record notes the result of sending a batch.
func (l *link) record(now time.Time, batch []*pending, answers []Answer, err error) {
	l.barrier.mu.Lock()
	defer l.barrier.mu.Unlock()
	switch {
	case errors.Is(err, ErrPeerGone):
		l.silentSince = time.Time{}
		for _, p := range l.pending {
			// It left without saying what it served, so that may have been anything.
			l.noteAnswer(now, p, Answer{ServedOther: now})
		}
	case err != nil:
		if l.silentSince.IsZero() {
			l.silentSince = now
			for _, p := range l.pending {
				p.stopAwaiting()
			}
		}
		l.retryAt = now.Add(pause(now.Sub(l.silentSince)))
	default:
		l.silentSince = time.Time{}
		for n, p := range batch {
			// The answer to a question that has been replaced says nothing of its replacement.
			if l.pending[p.about] == p {
				l.noteAnswer(now, p, answers[n])
			}
		}
	}
}

func (l *link) noteAnswer(now time.Time, p *pending, answer Answer) {
	i := p.inquiry
	if answer.ServedOther.After(i.servedOther) {
		i.servedOther = answer.ServedOther
	}
	if answer.Behind {
		p.drop, p.due = false, now.Add(pause(now.Sub(i.began)))
	} else {
		delete(l.pending, p.about)
		i.behind--
		p.stopAwaiting()
	}
	i.answered.Send()
}
