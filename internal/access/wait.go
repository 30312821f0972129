package access

import (
	"context"
	"errors"
	"time"

	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/resource/content"
)

// WaitFor blocks until a URI's version differs from the one given, or from the present one for "". It
// returns the content then, or with changed false when ctx or the caller's token ends. A source that is
// missing from the start is waited for; one that goes missing is an error. It calls waiting once, before
// it first blocks, with the content that it waits to change. That is nil if the source is missing.
func (g *Gate) WaitFor(ctx context.Context, caller Caller, rawURI, version string, waiting func(*content.Content)) (last Reading, changed bool, err error) {
	// A read that has begun continues past ctx's deadline, so that a wait of no time still reports the version.
	// It does end if the caller hangs up.
	readCtx, stopReads := context.WithCancel(context.WithoutCancel(ctx))
	defer stopReads()
	defer context.AfterFunc(ctx, func() {
		if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			stopReads()
		}
	})()

	e := event{caller: caller, action: "wait", uri: rawURI}
	target, err := g.authorizeWatch(readCtx, &e)
	if err != nil {
		return last, false, g.refuse(ctx, e, err)
	}
	release, err := g.Hold(ctx, caller, Stream)
	if err != nil {
		return last, false, err
	}
	defer release()
	woken := notify.Signal(async.NewSignal())
	g.notifier.Listen(ctx, target.URI, woken)
	defer g.notifier.Unlisten(target.URI, woken)

	var expiry <-chan time.Time
	if !caller.Expires.IsZero() {
		expiry = time.After(time.Until(caller.Expires))
	}
	for first := true; ; first = false {
		last, err = g.auditedRead(readCtx, e, nil)
		switch {
		case err != nil && (version != "" || !sourceMissing(err)):
			return last, false, err
		case err != nil:
		case first && version == "":
			version = last.Version
		case last.Version != version:
			return last, true, nil
		}
		if first {
			waiting(last.Content)
		}
		select {
		case <-woken:
		case <-expiry:
			return last, false, err
		case <-ctx.Done():
			return last, false, err
		}
		if e.caller, err = g.Recheck(ctx, e.caller); err != nil {
			return Reading{}, false, g.refuse(ctx, e, err)
		}
	}
}

// sourceMissing reports whether the caller may read the URI, and it is its source that does not exist.
func sourceMissing(err error) bool {
	refusal := Explain(err)
	return refusal.Code == NotFound && refusal.Reason != ""
}
