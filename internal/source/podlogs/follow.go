package podlogs

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/mcpres/mcpres/internal/base/recovery"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 5 * time.Second
	// markLength is how much of a line, timestamp included, tells it from others.
	markLength = 256
)

// follows holds one follow per container that has subscribers. A follow only says that there is
// something new; lines always come from a read, so that every replica serves the same.
type follows struct {
	client kubernetes.Interface
	timing timing

	mu   sync.Mutex
	open map[followKey]*follow
}

type followKey struct {
	pod       types.UID
	container string
}

type follow struct {
	stop      context.CancelFunc
	listeners map[*listener]struct{}
}

// listener is one subscribed URI.
type listener struct {
	changed   func()
	following map[followKey]bool // guarded by follows.mu
}

// set makes l follow those of streams that are live, and no others.
func (f *follows) set(ctx context.Context, l *listener, streams []stream) {
	f.mu.Lock()
	wanted, shared := map[followKey]bool{}, false
	for _, s := range streams {
		if !s.live() {
			continue
		}
		key := followKey{s.pod.UID, s.container}
		wanted[key] = true
		if f.open[key] == nil {
			// It outlives the listener that began it.
			ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
			f.open[key] = &follow{stop: stop, listeners: map[*listener]struct{}{}}
			go recovery.Run(ctx, func() { f.run(ctx, s, key) })
		} else if !l.following[key] {
			shared = true
		}
		f.open[key].listeners[l] = struct{}{}
	}
	for key := range l.following {
		if open := f.open[key]; !wanted[key] {
			if delete(open.listeners, l); len(open.listeners) == 0 {
				open.stop()
				delete(f.open, key)
			}
		}
	}
	l.following = wanted
	f.mu.Unlock()
	// A line may have passed on a running follow since the subscriber's first read.
	if shared {
		l.changed()
	}
}

func (f *follows) tell(key followKey) {
	var listeners []*listener
	f.mu.Lock()
	if open := f.open[key]; open != nil {
		listeners = slices.Collect(maps.Keys(open.listeners))
	}
	f.mu.Unlock()
	for _, l := range listeners {
		l.changed()
	}
}

func (f *follows) run(ctx context.Context, s stream, key followKey) {
	for delay := firstRetry; ; delay = min(2*delay, lastRetry) {
		began := time.Now()
		recovery.Run(ctx, func() { f.followOnce(ctx, s, func() { f.tell(key) }) })
		if ctx.Err() != nil {
			return
		}
		// While no follow can be had, this amounts to polling.
		f.tell(key)
		if time.Since(began) > lastRetry {
			delay = firstRetry
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait.Jitter(delay, 0.2)):
		}
	}
}

// followOnce returns when the follow ends or has fallen behind. It starts at the newest line,
// whose replay reports whatever was written before the follow stood.
func (f *follows) followOnce(ctx context.Context, s stream, changed func()) {
	ctx, cancel := context.WithCancel(ctx)
	seen := &newestLine{written: changed}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		// However it ends, it is opened again.
		_ = recovery.Call(ctx, func() error { return f.copyTail(ctx, s, seen, corev1.PodLogOptions{Follow: true}) })
	}()
	defer func() { cancel(); <-ended }()

	// A kubelet that hangs looks like a quiet container. Only asking again tells them apart.
	ticker := time.NewTicker(f.timing.quiet)
	defer ticker.Stop()
	for before := ""; ; {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		if mark := seen.mark(); mark != before {
			before = mark
		} else if !f.isNewest(ctx, s, seen) {
			return
		}
	}
}

// isNewest reports whether the kubelet's newest line is the last that a follow has seen.
func (f *follows) isNewest(ctx context.Context, s stream, seen *newestLine) bool {
	ctx, cancel := context.WithTimeout(ctx, f.timing.stall)
	defer cancel()
	before, newest := seen.mark(), &newestLine{written: func() {}}
	err := f.copyTail(ctx, s, newest, corev1.PodLogOptions{LimitBytes: new(int64(markLength))})
	return seen.mark() != before || err == nil && newest.mark() == before
}

func (f *follows) copyTail(ctx context.Context, s stream, to io.Writer, options corev1.PodLogOptions) error {
	options.TailLines = new(int64(1))
	body, err := s.open(ctx, f.client, options)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

// newestLine is a writer that keeps only the start of the last line.
type newestLine struct {
	written func()

	mu       sync.Mutex
	start    []byte
	complete bool
}

func (n *newestLine) Write(p []byte) (int, error) {
	n.mu.Lock()
	body, complete := bytes.CutSuffix(p, []byte("\n"))
	from := bytes.LastIndexByte(body, '\n') + 1
	if from > 0 || n.complete {
		n.start = n.start[:0]
	}
	body = body[from:]
	n.start, n.complete = append(n.start, body[:min(len(body), markLength-len(n.start))]...), complete
	n.mu.Unlock()
	n.written()
	return len(p), nil
}

func (n *newestLine) mark() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return string(n.start)
}
