package registry

import (
	"sync"
	"time"
)

const (
	// parallelTasks is how many tasks of one namespace run at once.
	parallelTasks = 8
	// slowTask is how long a task counts against parallelTasks. A slower one goes on, and the next starts.
	slowTask = 500 * time.Millisecond
)

// queues run tasks in the background, a few at a time for each namespace. So ten thousand new
// McpResources do not all call the API server at once, and a namespace in trouble delays no other.
// Each task has a goroutine while it runs, and must recover from its own panics.
type queues struct {
	mu          sync.Mutex // guards the map and its queues
	byNamespace map[string]*queue
}

type queue struct {
	urgent, other []func()
	running       int
}

// add queues a task. Urgent tasks start before the namespace's others.
func (qs *queues) add(namespace string, urgent bool, task func()) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.byNamespace[namespace]
	if q == nil {
		q = &queue{}
		qs.byNamespace[namespace] = q
	}
	if urgent {
		q.urgent = append(q.urgent, task)
	} else {
		q.other = append(q.other, task)
	}
	qs.startNext(namespace, q)
}

// startNext needs mu.
func (qs *queues) startNext(namespace string, q *queue) {
	waiting := &q.urgent
	if len(q.urgent) == 0 {
		waiting = &q.other
	}
	if len(*waiting) == 0 || q.running == parallelTasks {
		if q.running == 0 {
			delete(qs.byNamespace, namespace)
		}
		return
	}
	task := (*waiting)[0]
	(*waiting)[0], *waiting = nil, (*waiting)[1:]
	q.running++
	stopCounting := func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.running--
		qs.startNext(namespace, q)
	}
	go func() {
		slow := time.AfterFunc(slowTask, stopCounting)
		task()
		if slow.Stop() {
			stopCounting()
		}
	}()
}
