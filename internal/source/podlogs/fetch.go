package podlogs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

const (
	// maxRawLine is how much of a line is kept for redaction to search.
	maxRawLine = 128 << 10
	// lineOverhead is about what a line costs besides its text.
	lineOverhead = 64
	// smallestRecord is the smallest size at which a container runtime splits a line. The kubelet's
	// tailLines counts those parts, so its answer may start within a line.
	smallestRecord = 8 << 10
)

type line struct {
	at   time.Time
	text string
	// cut is set if text is only the start of the line.
	cut        bool
	redactions int
}

// window is the end of one stream.
type window struct {
	stream stream
	lines  []line
	// partial is set if the kubelet has more before lines.
	partial bool
	// absent says why there is no log, which is no failure.
	absent string
	// complaint is an error that the kubelet sent in place of lines, or after them.
	complaint string
	// redaction says why more or less than usual was removed, if that is so.
	redaction string
	err       error
}

// extent is how much of the end of a stream to fetch.
type extent struct {
	lines, bytes int
	// until, if set, keeps later lines from using up bytes.
	until time.Time
}

// fetch returns a window that is not redacted yet.
func (l *Logs) fetch(ctx context.Context, s stream, e extent) window {
	if why := s.pending(); why != "" {
		return window{stream: s, absent: why}
	}
	ctx, cancel := context.WithTimeout(ctx, l.timing.fetch)
	defer cancel()
	tail := e.lines + 2*leadIn
	w, err := l.fetchTail(ctx, s, tail, e)
	// One huge line can use up the whole tail.
	if err == nil && w.partial && len(w.lines) < min(e.lines+1, 16) {
		if longer, err := l.fetchTail(ctx, s, tail+4096, e); err == nil {
			w = longer
		}
	}
	w.stream = s
	switch {
	case err == nil:
	// A kubelet that refuses the API server is one node's fault, and no lack of our permissions.
	case apierrors.IsForbidden(err) && !strings.Contains(err.Error(), "resource=nodes"):
		w.err = l.cluster.Explain(err, podsLog, s.pod.Namespace)
	case apierrors.IsBadRequest(err):
		// The kubelet says here that a container is waiting, or was never restarted.
		w.absent = "has no logs: " + err.Error()
	case apierrors.IsNotFound(err):
		w.absent = gone
	default:
		w.err = failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the kubelet did not send the logs of %s; try again, or check node %s", s, s.pod.Spec.NodeName)
	}
	return w
}

func (l *Logs) fetchTail(ctx context.Context, s stream, tail int, e extent) (window, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stalled := time.AfterFunc(l.stall, cancel)
	defer stalled.Stop()
	// Neither since nor limitBytes is the kubelet's to apply: the one would take away redaction's
	// context, and the other keeps the oldest bytes.
	body, err := s.open(ctx, l.cluster.Clientset, corev1.PodLogOptions{TailLines: new(int64(tail))})
	if err != nil {
		return window{}, err
	}
	defer body.Close()
	return readWindow(progress{body, func() { stalled.Reset(l.stall) }}, tail, e)
}

// progress calls made after each read.
type progress struct {
	io.Reader
	made func()
}

func (p progress) Read(b []byte) (int, error) {
	defer p.made()
	return p.Reader.Read(b)
}

// readWindow keeps the newest lines that fit in e, of an answer to a request for tail lines.
func readWindow(body io.Reader, tail int, e extent) (window, error) {
	var (
		w                               window
		size, records, unstamped, later int
		last                            time.Time
	)
	reader := bufio.NewReaderSize(body, 32<<10)
	for ended := false; !ended; {
		raw, length, err := readLine(reader)
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			// What came so far is not the newest.
			return window{}, err
		}
		if length == 0 {
			continue
		}
		l := line{at: last, text: raw, cut: length > len(raw)}
		stamp, text, _ := strings.Cut(raw, " ")
		if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
			l.at, l.text, last = at, text, at
		} else if unstamped++; ended && unstamped == 1 {
			// A kubelet has sent status 200 before it opens the log. Its error then comes last, with
			// neither a timestamp nor a line break. Of a line that it cannot parse, it quotes all.
			w.complaint, _, _ = strings.Cut(raw, ": unsupported log format")
			break
		}
		records += 1 + length/smallestRecord
		// The first of the later lines stay, to give redaction its context.
		if !e.until.IsZero() && l.at.After(e.until) {
			if later++; later > leadIn {
				continue
			}
		}
		w.lines = append(w.lines, l)
		for size += len(l.text) + lineOverhead; size > e.bytes && len(w.lines) > 2; w.lines = w.lines[1:] {
			size -= len(w.lines[0].text) + lineOverhead
			w.lines[0], w.partial = line{}, true
		}
	}
	w.partial = w.partial || records >= tail
	return w, nil
}

// readLine returns at most maxRawLine bytes of the next line, and the whole line's length.
func readLine(reader *bufio.Reader) (start string, length int, err error) {
	var kept strings.Builder
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = reader.ReadSlice('\n')
		length += len(part)
		kept.Write(part[:min(len(part), maxRawLine-kept.Len())])
	}
	return kept.String(), length, err
}
