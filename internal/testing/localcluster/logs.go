package localcluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const (
	// maxRecord is where a container runtime splits a long line.
	maxRecord       = 16 << 10
	timestampLayout = "2006-01-02T15:04:05.000000000Z07:00"
)

// record is an entry in a runtime's log file: a line, or part of one. As on a
// real node, tailLines counts records, so a tail may begin inside a long line.
type record struct {
	at   time.Time
	data []byte
}

// containerLog is the output of one run of a container.
type containerLog struct {
	records []record
	// rotated is how many of them are in older files.
	rotated int
	ended   bool
	// complaint is an error that follows the records in every answer.
	complaint string
}

// Write adds any bytes to the container's log. It never fails.
func (c *Container) Write(p []byte) (int, error) {
	c.LogAt(time.Now(), string(p))
	return len(p), nil
}

// Log adds lines to the container's log, each with a newline.
func (c *Container) Log(lines ...string) {
	for _, line := range lines {
		c.LogAt(time.Now(), line+"\n")
	}
}

// LogAt adds output, exactly as given, with a chosen timestamp.
func (c *Container) LogAt(at time.Time, output string) {
	c.update(func() {
		for line := range bytes.Lines([]byte(output)) {
			for len(bytes.TrimSuffix(line, []byte("\n"))) > maxRecord {
				c.current.records = append(c.current.records, record{at, line[:maxRecord]})
				line = line[maxRecord:]
			}
			c.current.records = append(c.current.records, record{at, line})
		}
	})
}

// CopyLog gives the container the log that another has now, without the memory for a second one.
func (c *Container) CopyLog(from *Container) {
	from.mu.Lock()
	records := slices.Clip(from.current.records)
	from.mu.Unlock()
	c.update(func() { c.current.records = records })
}

// Rotate starts a new log file. A kubelet serves nothing of the old one, but a follow goes on.
func (c *Container) Rotate() {
	c.update(func() { c.current.rotated = len(c.current.records) })
}

// FailLog ends every answer for the current run with an error, as a kubelet does that has already
// sent status 200.
func (c *Container) FailLog(complaint string) {
	c.update(func() { c.current.complaint = complaint })
}

// Hang leaves log requests unanswered and open follows silent until resume is called.
func (c *Container) Hang() (resume func()) {
	c.update(func() { c.hanging = true })
	return func() { c.update(func() { c.hanging = false }) }
}

// HangUp cuts the connection of every open log request, while the container runs on.
func (c *Container) HangUp() {
	c.update(func() { c.hangUps++ })
}

// Fetches returns how many log requests without follow have arrived.
func (c *Container) Fetches() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fetches
}

// Follows returns how many follows are open now.
func (c *Container) Follows() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.follows
}

type logOptions struct {
	follow, previous, timestamps bool
	tailLines, limitBytes        int
	since                        time.Time
}

// parseLogOptions trusts the query, which the API server has validated.
func parseLogOptions(query url.Values) logOptions {
	number := func(name string) int {
		n, err := strconv.Atoi(query.Get(name))
		if err != nil {
			return math.MaxInt
		}
		return n
	}
	options := logOptions{
		follow:     query.Get("follow") == "true",
		previous:   query.Get("previous") == "true",
		timestamps: query.Get("timestamps") == "true",
		tailLines:  number("tailLines"),
		limitBytes: number("limitBytes"),
	}
	if query.Has("sinceSeconds") {
		options.since = time.Now().Add(-time.Duration(number("sinceSeconds")) * time.Second)
	} else if since, err := time.Parse(time.RFC3339, query.Get("sinceTime")); err == nil {
		options.since = since
	}
	return options
}

func (c *Container) serveLogs(w http.ResponseWriter, r *http.Request) {
	options := parseLogOptions(r.URL.Query())
	var hangUps int
	c.update(func() {
		hangUps = c.hangUps
		if options.follow {
			c.follows++
		} else {
			c.fetches++
		}
	})
	if options.follow {
		defer c.update(func() { c.follows-- })
	}

	var log *containerLog
	var next int
	var err error
	c.await(r.Context(), hangUps, func() bool {
		if log, err = c.chooseLog(options.previous); err == nil {
			next = max(log.rotated, len(log.records)-options.tailLines)
		}
		return true
	})
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}

	w.Header().Set("Content-Type", "text/plain")
	writer := logWriter{logOptions: options}
	for first, last := true, false; !last; first = false {
		var records []record
		var complaint string
		c.await(r.Context(), hangUps, func() bool {
			records, complaint = log.records[next:], log.complaint
			last = log.ended || !options.follow || complaint != ""
			return first || last || len(records) > 0
		})
		next += len(records)
		_, err := w.Write(append(writer.format(records), complaint...))
		if errors.Join(err, http.NewResponseController(w).Flush()) != nil || writer.limitBytes == 0 {
			return
		}
	}
}

// await returns once the container does not hang and ready, which runs under
// the lock, is true. It aborts the request on a hang-up from either side.
func (c *Container) await(ctx context.Context, hangUps int, ready func() bool) {
	for {
		c.mu.Lock()
		hungUp, changed := c.hangUps != hangUps, c.changed
		done := !hungUp && !c.hanging && ready()
		c.mu.Unlock()
		if done {
			return
		}
		if !hungUp {
			select {
			case <-changed:
				continue
			case <-ctx.Done():
			}
		}
		panic(http.ErrAbortHandler)
	}
}

// chooseLog picks a run as a kubelet does, or refuses in a kubelet's words.
func (c *Container) chooseLog(previous bool) (*containerLog, error) {
	waiting := c.status.State.Waiting
	switch {
	case previous && c.previous == nil:
		return nil, fmt.Errorf("previous terminated container %q in pod %q not found", c.name, c.pod.Name)
	case previous, waiting != nil && c.previous != nil:
		return c.previous, nil
	case waiting == nil:
		return c.current, nil
	}
	why := waiting.Reason
	switch why {
	case "ErrImagePull":
		why = "image can't be pulled"
	case "ImagePullBackOff":
		why = "trying and failing to pull image"
	}
	return nil, fmt.Errorf("container %q in pod %q is waiting to start: %s", c.name, c.pod.Name, why)
}

// logWriter formats the records of one response, and counts limitBytes down.
type logWriter struct {
	logOptions
	insideLine bool
}

func (w *logWriter) format(records []record) []byte {
	var out []byte
	for _, r := range records {
		if len(out) >= w.limitBytes {
			break
		}
		if !r.at.Before(w.since) {
			if w.timestamps && !w.insideLine {
				out = append(r.at.UTC().AppendFormat(out, timestampLayout), ' ')
			}
			out = append(out, r.data...)
		}
		w.insideLine = !bytes.HasSuffix(r.data, []byte("\n"))
	}
	out = out[:min(len(out), w.limitBytes)]
	w.limitBytes -= len(out)
	return out
}
