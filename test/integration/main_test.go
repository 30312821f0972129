// Package integration_test drives the operator as its users do: manifests in through a real API server,
// and content out through the official Go SDK, in both protocol eras.
package integration_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func notFoundCode(era string) int64 {
	if era == harness.Modern {
		return jsonrpc.CodeInvalidParams
	}
	return -32002
}

// refused checks that a read fails with this code, and with a message that holds want.
func refused(t *testing.T, c *harness.Client, uri string, code int64, want string) {
	t.Helper()
	content, err := c.TryRead(uri)
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || rpc.Code != code || !strings.Contains(rpc.Message, want) {
		t.Errorf("reading %.80s gave %v, %v; want error %d with %q", uri, content, err, code, want)
	}
}

func awaitURIs(t *testing.T, c *harness.Client, want ...string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := c.URIs(); !slices.Equal(got, want) {
			return fmt.Errorf("the list is %q, want %q", got, want)
		}
		return nil
	})
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.2000s", want, text)
		}
	}
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, each := range unwanted {
		if strings.Contains(text, each) {
			t.Errorf("%q is in:\n%.2000s", each, text)
		}
	}
}
