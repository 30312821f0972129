// Command demo runs mcpres on a local control plane, shows it through an MCP client, and leaves it
// running to play with.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	exit := flag.Bool("exit", false, "End after the tour, with a non-zero status if a step failed")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second Ctrl-C ends the demo at once, and the cluster then cleans up after itself.
	context.AfterFunc(ctx, stop)
	if err := run(ctx, os.Stdout, *exit); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, exit bool) error {
	d := &demo{screen: screen{out}}
	err := d.start(ctx)
	if err == nil {
		err = d.tour(ctx)
	}
	if err == nil {
		err = d.invite(ctx, exit)
	}
	switch {
	case err == nil:
	case ctx.Err() == nil:
		d.showLog()
	case exit:
		err = errors.New("interrupted")
	default:
		err = nil
	}
	d.say("\nStopping, and removing the cluster and its files.")
	return errors.Join(err, d.stop())
}

// invite says how to play, and waits for Ctrl-C.
func (d *demo) invite(ctx context.Context, exit bool) error {
	d.heading("Your turn")
	d.say("Endpoint:      %s", d.endpoint)
	d.say("Token:         %s", d.token)
	d.say("Kubeconfig:    %s", d.kubeconfig)
	d.say("Operator log:  %s", d.logPath)
	if exit {
		return nil
	}
	d.say(`
Give any MCP client the endpoint and the header "Authorization: Bearer TOKEN". Or, in another terminal:

  cd %s
  export KUBECONFIG=%s PATH=%s:"$PATH"
  mcp() { go run ./cmd/mcpres "$@" --url %s --token-file %s; }

  kubectl get mcpr
  mcp list
  mcp read symptoms://shop
  kubectl patch configmap docs -p '{"data":{"hello.md":"# Hello\n"}}'
  mcp read docs://hello.md
  mcp watch logs://app

Press Ctrl-C to stop.`, quote(d.cluster.Root), quote(d.kubeconfig), quote(d.programs), d.endpoint, quote(d.tokenPath))
	select {
	case <-ctx.Done():
		return nil
	case <-d.operatorEnded:
		return errors.New("the operator ended")
	}
}
