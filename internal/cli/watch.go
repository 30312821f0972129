package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/spf13/cobra"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
)

// rereadDelay is the pause before a read that failed is tried again.
const rereadDelay = 2 * time.Second

func newWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch URI...",
		Short: "Print resources, and then each change: new log lines, problems that began or ended, or else a diff",
		Example: `  mcpres watch deployment://shop/checkout/logs
  mcpres watch deployment://shop/checkout/status deployment://shop/checkout/events`,
		Args: arguments(cobra.MinimumNArgs(1), "at least one URI, as `mcpres list` shows them"),
	}
	target := addTargetFlags(cmd)
	output := addOutputFlag(cmd, formatJSON, formatYAML)
	cmd.ValidArgsFunction = target.completeURI
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := target.open(cmd, briefPatience, stderrLog(cmd))
		if err != nil {
			return err
		}
		w := &watcher{target: target, server: server, log: stderrLog(cmd), out: cmd.OutOrStdout(), format: output.value, stale: map[string]chan struct{}{}}
		for _, arg := range args {
			if address := strings.TrimSpace(arg); w.stale[address] == nil {
				w.addresses = append(w.addresses, address)
				w.stale[address] = make(chan struct{}, 1)
			}
		}
		if err := w.run(cmd.Context()); cmd.Context().Err() == nil {
			return err
		}
		return nil
	}
	return cmd
}

type watcher struct {
	target    *target
	server    rpc.Server
	log       func(string)
	addresses []string
	// stale has a signal for each URI that must be read again. One is enough, however many changes.
	stale map[string]chan struct{}

	printing sync.Mutex
	out      io.Writer
	format   string
	// heading is the URI that the last output was about.
	heading string
}

func (w *watcher) run(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	var followers sync.WaitGroup
	defer followers.Wait()
	defer stop(nil)

	request := rpc.Request(mcp.MethodSubscriptionsListen, rpc.Params{Notifications: &mcp.SubscriptionFilter{ResourceSubscriptions: w.addresses}})
	response, err := w.server.Answer(ctx, request, func(m rpc.Message) {
		switch params := m.Parameters(); m.Method {
		case mcp.MethodNotificationResourceUpdated:
			select {
			case w.stale[params.URI] <- struct{}{}:
			default:
			}
		case mcp.MethodNotificationSubscriptionsAcknowledged:
			if err := w.checkGranted(ctx, params.Notifications); err != nil {
				stop(err)
				return
			}
			// Only now, so that no change falls between the first read and the subscription.
			for _, address := range w.addresses {
				followers.Go(func() { stop(w.follow(ctx, address)) })
			}
		}
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case response.Error != nil:
		return response.Error
	}
	return err
}

func (w *watcher) checkGranted(ctx context.Context, granted *mcp.SubscriptionFilter) error {
	for _, address := range w.addresses {
		if granted != nil && slices.Contains(granted.ResourceSubscriptions, address) {
			continue
		}
		// An acknowledgement gives no reason, but a read does.
		if _, err := read(ctx, w.server, address, false); err != nil {
			return fmt.Errorf("cannot watch %s: %w", address, w.target.explain(ctx, address, err))
		}
		return fmt.Errorf("mcpres granted no subscription to %s; the caller may have too many", address)
	}
	return nil
}

// follow prints a URI's content whenever it changes, until ctx ends or the output fails.
func (w *watcher) follow(ctx context.Context, address string) error {
	var last *content
	failure := ""
	for {
		var again <-chan time.Time
		current, err := read(ctx, w.server, address, true)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			if err.Error() != failure {
				failure = err.Error()
				w.log(address + ": " + failure)
			}
			// A source that is missing says when it is back. Nothing does for other failures.
			if refusal, ok := errors.AsType[*rpc.Error](err); !ok || !notFound(refusal) {
				again = time.After(rereadDelay)
			}
		} else {
			if failure != "" {
				w.log(address + ": readable again")
			}
			if err := w.print(address, last, current); err != nil {
				return err
			}
			last, failure = current, ""
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-w.stale[address]:
		case <-again:
		}
	}
}

// printTimed prints the whole content as data, with the time at which it was read.
func (w *watcher) printTimed(current *content) error {
	members := map[string]json.RawMessage{"time": plainjson.Encode(report.Time(time.Now()))}
	if err := json.Unmarshal(current.raw, &members); err != nil {
		return err
	}
	if w.format == formatYAML {
		fmt.Fprintln(w.out, "---")
	}
	return printData(w.out, w.format, members)
}

func (w *watcher) print(address string, last, current *content) error {
	if gaps := report.GapsText(current.Meta.Gaps); gaps != "" && (last == nil || gaps != report.GapsText(last.Meta.Gaps)) {
		w.log(address + ": " + strings.TrimSuffix(gaps, "\n"))
	}
	if last != nil && last.Text == current.Text && slices.Equal(last.Blob, current.Blob) {
		return nil
	}
	w.printing.Lock()
	defer w.printing.Unlock()
	if w.format != "" {
		return w.printTimed(current)
	}

	text, notes := describeChange(address, last, current, time.Now())
	for _, note := range notes {
		w.log(address + ": " + strings.TrimSuffix(note, "\n"))
	}
	if text != "" && len(w.addresses) > 1 && w.heading != address {
		text, w.heading = "==> "+address+" <==\n"+text, address
	}
	_, err := io.WriteString(w.out, text)
	return err
}
