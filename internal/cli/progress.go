package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mcpres/mcpres/internal/report/fit"
)

// statusWriter is standard error on a terminal. It keeps one line of progress below all that is written.
type statusWriter struct {
	mu sync.Mutex
	to io.Writer
	// shown is the width of the progress that is on the screen.
	shown int
}

// guardErrors escapes even in a pipe, which usually ends in a log that someone prints.
func guardErrors(file *os.File) io.Writer {
	if term.IsTerminal(int(file.Fd())) {
		return &statusWriter{to: file}
	}
	return escapingWriter{file}
}

func (w *statusWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.replace("")
	return escapingWriter{w.to}.Write(p)
}

// replace needs mu. Spaces erase the line on any terminal.
func (w *statusWriter) replace(line string) {
	if w.shown > 0 {
		fmt.Fprint(w.to, "\r", strings.Repeat(" ", w.shown), "\r")
	}
	if w.shown = len(line); line != "" {
		fmt.Fprint(w.to, line)
	}
}

// progress shows what is going on and for how long, from the first second until done is called. It writes
// only to a terminal.
func progress(cmd *cobra.Command, what string) (done func()) {
	w, onTerminal := cmd.ErrOrStderr().(*statusWriter)
	if !onTerminal {
		return func() {}
	}
	show := func(line string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.replace(line)
	}
	stop, began := make(chan struct{}), time.Now()
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				// A line that wraps cannot be erased.
				show(fmt.Sprintf("%s (%s)", fit.Shorten(escape(what), 60), time.Since(began).Round(time.Second)))
			case <-stop:
				show("")
				return
			}
		}
	})
	return func() {
		close(stop)
		running.Wait()
	}
}
