package registry

import (
	"sync"
	"time"
)

const (
	laneWidth = 8
	// lanePatience is how long a task keeps its place in the lane. A slower one goes on beside it.
	lanePatience = 500 * time.Millisecond
)

// lanes run tasks in the background, a few at a time for each namespace. So ten thousand new
// McpResources do not all call the API server at once, and a namespace in trouble delays no other.
type lanes struct {
	mu    sync.Mutex
	lanes map[string]*lane
}

type lane struct {
	waiting []func()
	running int
}

func (l *lanes) run(namespace string, task func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lanes == nil {
		l.lanes = map[string]*lane{}
	}
	if l.lanes[namespace] == nil {
		l.lanes[namespace] = &lane{}
	}
	l.lanes[namespace].waiting = append(l.lanes[namespace].waiting, task)
	l.advance(namespace)
}

func (l *lanes) advance(namespace string) {
	lane := l.lanes[namespace]
	if len(lane.waiting) == 0 || lane.running == laneWidth {
		if lane.running == 0 {
			delete(l.lanes, namespace)
		}
		return
	}
	task := lane.waiting[0]
	lane.waiting[0], lane.waiting = nil, lane.waiting[1:]
	lane.running++
	makeWay := func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		lane.running--
		l.advance(namespace)
	}
	go func() {
		impatient := time.AfterFunc(lanePatience, makeWay)
		task()
		if impatient.Stop() {
			makeWay()
		}
	}()
}
