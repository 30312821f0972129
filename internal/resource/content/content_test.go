package content

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/source"
)

type readFunc func(context.Context) (source.Content, error)

func (f readFunc) Read(ctx context.Context, _ source.Params) (source.Content, error) { return f(ctx) }
func (readFunc) List(context.Context) ([]source.Params, error)                       { return nil, nil }
func (readFunc) Watch(context.Context, source.Scope, func())                         {}

func newOrigin(ctx context.Context, t *testing.T, namespace string, limit int, read readFunc) *Origin {
	kind := &source.Kind{DefaultLimit: limit, New: func(context.Context, source.Spec) (source.Source, error) { return read, nil }}
	spec, err := kind.NewSpec(&v1alpha1.McpResource{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	origin, err := NewOrigin(ctx, kind, spec)
	if err != nil {
		t.Fatal(err)
	}
	return origin
}

// hang returns a read that never answers, and counts those under way.
func hang(underWay *atomic.Int64) readFunc {
	return func(ctx context.Context) (source.Content, error) {
		underWay.Add(1)
		defer underWay.Add(-1)
		<-ctx.Done()
		return source.Content{}, ctx.Err()
	}
}

func mustRead(t *testing.T, s *Store, o *Origin) *Content {
	t.Helper()
	result, err := s.Read(t.Context(), o, "s://x", nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAVersionIsTheDigestOfTheTypeAndTheData(t *testing.T) {
	for _, size := range []int{0, 1, 4096, 10_000} {
		data := strings.Repeat("x", size)
		if sum := sha256.Sum256([]byte("text/plain\n" + data)); version("text/plain", data) != hex.EncodeToString(sum[:8]) {
			t.Errorf("the version of %d bytes is wrong", size)
		}
	}
}

func TestStateStandsInForDataInTheVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, state, reads := NewStore(1<<20), "2 ready", 0
		o := newOrigin(t.Context(), t, "shop", 0, func(context.Context) (source.Content, error) {
			reads++
			return source.Content{Data: fmt.Sprint(state, ", line ", reads), State: state, MIMEType: source.Text, MaxAge: time.Second}, nil
		})
		first := mustRead(t, s, o)
		if mustRead(t, s, o) != first {
			t.Error("fresh content was not cached")
		}
		time.Sleep(time.Second)
		if later := mustRead(t, s, o); later.Data != "2 ready, line 2" || later.Version != first.Version {
			t.Errorf("after MaxAge: %+v", later)
		}
		state = "1 ready"
		o.Changed()
		if changed := mustRead(t, s, o); changed.Version == first.Version {
			t.Errorf("after a change: %+v", changed)
		}
	})
}

func TestEncodedBytesAreMadeOnceAndWeighed(t *testing.T) {
	s := NewStore(1 << 20)
	o := newOrigin(t.Context(), t, "shop", 0, func(context.Context) (source.Content, error) {
		return source.Content{Data: "text", MaxAge: source.UntilChanged}, nil
	})
	mustRead(t, s, o)
	s.cache.CleanUp()
	before, encodings := s.Bytes(), 0
	for range 3 {
		mustRead(t, s, o).Encoded(func() []byte { encodings++; return make([]byte, 5000) })
	}
	if s.cache.CleanUp(); encodings != 1 || s.Bytes() != before+5000 {
		t.Errorf("%d encodings took the cache from %d bytes to %d", encodings, before, s.Bytes())
	}
}

func TestARenderIsSharedAndStopsWithItsLastReaderOrItsOrigin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var underWay atomic.Int64
		originCtx, remove := context.WithCancel(t.Context())
		s, o := NewStore(1<<20), newOrigin(originCtx, t, "shop", 0, hang(&underWay))
		results := make(chan error, 3)
		read := func() (hangUp func()) {
			ctx, hangUp := context.WithCancel(t.Context())
			go func() {
				_, err := s.Read(ctx, o, "s://x", nil)
				results <- err
			}()
			return hangUp
		}
		expect := func(want int64) {
			t.Helper()
			if synctest.Wait(); underWay.Load() != want {
				t.Fatalf("%d renders are under way, want %d", underWay.Load(), want)
			}
		}
		first, second := read(), read()
		expect(1)
		first()
		expect(1)
		second()
		expect(0)
		read()
		expect(1)
		remove()
		expect(0)
		if _, _, err := <-results, <-results, <-results; !errors.Is(err, ErrReplaced) {
			t.Errorf("the last read gives %v", err)
		}
	})
}

func TestFits(t *testing.T) {
	const small, largest = 4 << 20, memoryBytes / 2
	for name, c := range map[string]struct {
		others, namespace, origin, need int
		want                            bool
	}{
		"the largest alone":              {0, 0, 0, largest, true},
		"the largest beside a few":       {8 * small, 0, 0, largest, true},
		"the largest twice":              {largest, 0, 0, largest, false},
		"a small one beside the largest": {0, largest, 0, small, true},
		"one source's thirteenth":        {0, 12 * small, 12 * small, small, true},
		"one source's fourteenth":        {0, 13 * small, 13 * small, small, false},
		"its namespace's other source":   {0, 13 * small, 0, small, true},
		"a namespace's twenty-second":    {0, 21 * small, 0, small, false},
		"another namespace's first":      {30 * small, 0, 0, small, true},
	} {
		if got := fits(memoryBytes-c.others-c.namespace, c.need, c.namespace, c.origin); got != c.want {
			t.Errorf("%s: fits is %t", name, got)
		}
	}
}

func TestHungRendersStayWithinTheMemoryPoolAndLeaveRoomForOthers(t *testing.T) {
	for _, limit := range []int{1 << 20, source.MaxLimit} {
		synctest.Test(t, func(t *testing.T) {
			var underWay, refused atomic.Int64
			const reads = 2 * 10 * 10
			s := NewStore(1 << 20)
			for i := range reads / 10 {
				o := newOrigin(t.Context(), t, fmt.Sprint("greedy-", i%2), limit, hang(&underWay))
				for n := range 10 {
					go func() {
						if _, err := s.Read(t.Context(), o, fmt.Sprint(n), nil); errors.Is(err, errBusy) {
							refused.Add(1)
						}
					}()
				}
			}
			synctest.Wait()
			if held := int(underWay.Load()) * cost(limit, 0); held == 0 || held > memoryBytes {
				t.Errorf("the renders under way hold %d bytes", held)
			}
			began := time.Now()
			mustRead(t, s, newOrigin(t.Context(), t, "modest", 0, func(context.Context) (source.Content, error) { return source.Content{}, nil }))
			if waited := time.Since(began); waited > 0 {
				t.Errorf("another namespace waited %v", waited)
			}
			time.Sleep(memoryWait + 1)
			if refused.Load()+underWay.Load() != reads {
				t.Errorf("%d were refused and %d are under way, of %d", refused.Load(), underWay.Load(), reads)
			}
			time.Sleep(renderTimeout)
			s.memory.mu.Lock()
			defer s.memory.mu.Unlock()
			if s.memory.used != 0 || len(s.memory.held)+len(s.memory.waiting) > 0 {
				t.Errorf("in the end, %d bytes are held", s.memory.used)
			}
		})
	}
}

func TestWaitingRendersRunAsOthersEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewStore(1 << 20)
		o := newOrigin(t.Context(), t, "shop", 0, func(context.Context) (source.Content, error) {
			time.Sleep(100 * time.Millisecond)
			return source.Content{}, nil
		})
		results := make(chan error)
		for n := range 500 {
			go func() {
				_, err := s.Read(t.Context(), o, fmt.Sprint(n), nil)
				results <- err
			}()
		}
		for range 500 {
			if err := <-results; err != nil {
				t.Error(err)
			}
		}
	})
}
