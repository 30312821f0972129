package registry

import (
	"sync"
	"time"
)

const (
	// parallelTasks is how many tasks of one namespace run at once, and allParallelTasks how many of all.
	parallelTasks    = 8
	allParallelTasks = 128
	// slowTask is how long a task counts against those. A slower one goes on, and the next starts.
	slowTask = 500 * time.Millisecond
)

// queues run tasks in the background, a few at a time, and the namespaces take turns. So ten thousand new
// McpResources do not all call the API server at once, and a namespace in trouble does not hold up the others.
// Each task has a goroutine while it runs, and must recover from its own panics.
type queues struct {
	mu          sync.Mutex // guards the fields below, and those of each queue
	byNamespace map[string]*queue
	// line has the queues that may start a task, in the order of their turns.
	line    []*queue
	running int
}

type queue struct {
	namespace     string
	urgent, other []func()
	running       int
	inLine        bool
}

// add queues a task. Urgent tasks start before the namespace's others.
func (qs *queues) add(namespace string, urgent bool, task func()) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byNamespace[namespace]
	if q == nil {
		q = &queue{namespace: namespace}
		qs.byNamespace[namespace] = q
	}
	if urgent {
		q.urgent = append(q.urgent, task)
	} else {
		q.other = append(q.other, task)
	}
	qs.advance(q)
}

// advance starts the tasks for which there is room, after a queue has changed. It needs mu.
func (qs *queues) advance(q *queue) {
	for qs.lineUp(q); len(qs.line) > 0 && qs.running < allParallelTasks; qs.lineUp(q) {
		q, qs.line[0], qs.line = qs.line[0], nil, qs.line[1:]
		q.inLine = false
		qs.startNext(q)
	}
}

// lineUp puts a queue in line if it may start a task, and forgets it if it has none.
func (qs *queues) lineUp(q *queue) {
	switch waiting := len(q.urgent) + len(q.other); {
	case waiting > 0 && q.running < parallelTasks && !q.inLine:
		qs.line, q.inLine = append(qs.line, q), true
	case waiting == 0 && q.running == 0:
		delete(qs.byNamespace, q.namespace)
	}
}

func (qs *queues) startNext(q *queue) {
	waiting := &q.urgent
	if len(q.urgent) == 0 {
		waiting = &q.other
	}
	task := (*waiting)[0]
	(*waiting)[0], *waiting = nil, (*waiting)[1:]
	q.running++
	qs.running++
	stopCounting := func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.running--
		qs.running--
		qs.advance(q)
	}
	go func() {
		slow := time.AfterFunc(slowTask, stopCounting)
		task()
		if slow.Stop() {
			stopCounting()
		}
	}()
}
