package subscribe

import "sync"

// workers deliver for the subscribers that are owed something. A goroutine for each would spend more time
// growing its stack than writing, and a fixed number could all be stuck on clients that do not read.
//
// So a worker that takes a subscriber while others wait makes sure that one more worker has been started.
// That one runs as soon as a core is free or a worker blocks, and does the same. Workers end when nobody
// waits, and there are never more than subscribers.
type workers struct {
	mu       sync.Mutex // guards the fields below
	waiting  []*Subscriber
	starting bool // a worker has been started, and has not run yet
}

func (w *workers) add(s *Subscriber) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = append(w.waiting, s)
	w.ensureSpare()
}

// ensureSpare needs mu.
func (w *workers) ensureSpare() {
	if len(w.waiting) > 0 && !w.starting {
		w.starting = true
		go w.work()
	}
}

func (w *workers) work() {
	for s := w.take(true); s != nil; s = w.take(false) {
		s.deliver()
	}
}

// take returns the subscriber that has waited longest, or nil. first marks a worker's first call.
func (w *workers) take(first bool) *Subscriber {
	w.mu.Lock()
	defer w.mu.Unlock()
	if first {
		w.starting = false
	}
	if len(w.waiting) == 0 {
		w.waiting = nil
		return nil
	}
	s := w.waiting[0]
	w.waiting[0], w.waiting = nil, w.waiting[1:]
	w.ensureSpare()
	return s
}
