package registry

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestQueuesBoundWhatRunsAndLetNamespacesTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const namespaces, tasksEach = 2 * allParallelTasks / parallelTasks, 3 * parallelTasks
		qs := queues{byNamespace: map[string]*queue{}}
		var started, lateStarted atomic.Int64
		hang := make(chan struct{})
		for i := range namespaces * tasksEach {
			qs.add(fmt.Sprint(i/tasksEach), false, func() {
				started.Add(1)
				<-hang
			})
		}
		qs.add("late", false, func() { lateStarted.Add(1) })
		if synctest.Wait(); started.Load() != allParallelTasks || lateStarted.Load() != 0 {
			t.Errorf("%d and %d tasks started at first", started.Load(), lateStarted.Load())
		}
		time.Sleep(slowTask)
		if synctest.Wait(); lateStarted.Load() != 1 {
			t.Error("a namespace waited for more than one turn behind those that hang")
		}
		close(hang)
		if synctest.Wait(); started.Load() != namespaces*tasksEach || len(qs.byNamespace) > 0 || qs.running > 0 {
			t.Errorf("%d tasks ran; %d queues and %d running tasks are left", started.Load(), len(qs.byNamespace), qs.running)
		}
	})
}
