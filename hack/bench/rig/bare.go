package rig

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/mcpres/mcpres/hack/bench/bare"
)

// BareCommand is the first argument with which the benchmark runs itself to call [ServeBare].
const BareCommand = "serve-bare"

// StartBare starts a bare server for a URI with this text. Like the others, it has a process of its own.
func (r *Rig) StartBare(ctx context.Context, kind bare.Kind, uri, text string) (*Process, error) {
	p := &Process{}
	self, err := os.Executable()
	if err := errors.Join(err, freeAddresses(ctx, &p.Address)); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self, BareCommand, string(kind), p.Address, uri)
	cmd.Stdin = strings.NewReader(text)
	return p, r.start(ctx, p, cmd, p.Address, "/healthz")
}

// ServeBare is the process that StartBare starts, given the arguments after BareCommand.
func ServeBare(args []string) error {
	if len(args) != 3 {
		return errors.New(BareCommand + " takes a kind, an address and a URI")
	}
	text, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	handler, err := bare.Handler(bare.Kind(args[0]), args[2], string(text))
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	return http.ListenAndServe(args[1], mux)
}
