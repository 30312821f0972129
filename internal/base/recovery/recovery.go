// Package recovery keeps a panic from ending the process. A goroutine is out of reach of the recovery
// of the request or source that started it, so each one that does real work runs it through here.
package recovery

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"
)

// ErrPanicked stands in for the result of a call that panicked.
var ErrPanicked = errors.New("mcpres failed; its log has the details")

// Call returns what call does. If that panics, it logs the stack and returns ErrPanicked.
func Call(ctx context.Context, call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			// The value may quote content, so only its type is logged.
			klog.FromContext(ctx).Error(nil, "a goroutine panicked", "type", fmt.Sprintf("%T", value), "stack", string(debug.Stack()))
			err = ErrPanicked
		}
	}()
	return call()
}

// Run is Call for work that has no error. It reports whether the work came to its end.
func Run(ctx context.Context, work func()) bool {
	return Call(ctx, func() error { work(); return nil }) == nil
}

// Each calls work for each index below count, at most limit at a time, until one call fails or ctx ends. Its
// goroutines end before it returns.
func Each(ctx context.Context, count, limit int, work func(ctx context.Context, i int) error) error {
	if count == 0 {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	worker := func() (err error) {
		for i := int(taken.Add(1)); i <= count && err == nil; i = int(taken.Add(1)) {
			if err = ctx.Err(); err == nil {
				err = work(ctx, i-1)
			}
		}
		return err
	}
	for range min(count, limit) {
		group.Go(func() error { return Call(ctx, worker) })
	}
	return group.Wait()
}
