package harness

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The protocol versions that stand for the two eras.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// ListChanged is how Client records a list_changed notification among the updated URIs.
const ListChanged = "(list)"

// HTTPClient makes the harness's requests.
var HTTPClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// EachEra runs a subtest for each era.
func EachEra(t *testing.T, test func(t *testing.T, era string)) {
	t.Run("modern", func(t *testing.T) { test(t, Modern) })
	t.Run("legacy", func(t *testing.T) { test(t, Legacy) })
}

// Client is a session of the official Go SDK that records its notifications.
type Client struct {
	*mcp.ClientSession

	t     testing.TB
	mu    sync.Mutex
	heard []string
}

// Connect connects as mcpres-client.
func (o *Operator) Connect(t testing.TB, era string) *Client {
	t.Helper()
	c, err := Connect(t, o.URL, era, ClientToken)
	Check(t, err)
	return c
}

// Connect opens a session, which is closed when the test ends.
func Connect(t testing.TB, url, era, token string) (*Client, error) {
	c := &Client{t: t}
	hear := func(what string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.heard = append(c.heard, what)
	}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "0"}, &mcp.ClientOptions{
		ResourceUpdatedHandler:     func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { hear(r.Params.URI) },
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { hear(ListChanged) },
	})
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(token)}}
	var err error
	if c.ClientSession, err = sdk.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: era}); err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = c.Close() })
	if got := c.InitializeResult().ProtocolVersion; got != era {
		return nil, fmt.Errorf("the session speaks %s, want %s", got, era)
	}
	return c, nil
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if token != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	return HTTPClient.Transport.RoundTrip(r)
}

// TryRead returns a URI's one content.
func (c *Client) TryRead(uri string) (*mcp.ResourceContents, error) {
	result, err := c.ReadResource(c.t.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return nil, err
	}
	if len(result.Contents) != 1 {
		return nil, fmt.Errorf("%s has %d contents, want 1", uri, len(result.Contents))
	}
	return result.Contents[0], nil
}

// Read is TryRead for a read that must succeed.
func (c *Client) Read(uri string) *mcp.ResourceContents {
	c.t.Helper()
	content, err := c.TryRead(uri)
	if err != nil {
		c.t.Fatalf("reading %s: %v", uri, err)
	}
	return content
}

// AwaitText reads until the text holds want, and returns it.
func (c *Client) AwaitText(uri, want string) (text string) {
	c.t.Helper()
	Eventually(c.t, func() error {
		content, err := c.TryRead(uri)
		if err != nil {
			return err
		}
		if text = content.Text; !strings.Contains(text, want) {
			return fmt.Errorf("%s lacks %q: %q", uri, want, text)
		}
		return nil
	})
	return text
}

// URIs returns every concrete URI of resources/list, through all its pages.
func (c *Client) URIs() []string {
	c.t.Helper()
	var uris []string
	for resource, err := range c.Resources(c.t.Context(), nil) {
		Check(c.t, err)
		uris = append(uris, resource.URI)
	}
	return uris
}

// Watch subscribes to URIs.
func (c *Client) Watch(uris ...string) {
	c.t.Helper()
	for _, uri := range uris {
		Check(c.t, c.Subscribe(c.t.Context(), &mcp.SubscribeParams{URI: uri}))
	}
}

// Heard reports whether a notification for a URI, or ListChanged, has come since it was last asked for.
func (c *Client) Heard(what string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.heard)
	c.heard = slices.DeleteFunc(c.heard, func(heard string) bool { return heard == what })
	return len(c.heard) < before
}

// Hear waits until Heard is true.
func (c *Client) Hear(what string) {
	c.t.Helper()
	Eventually(c.t, func() error {
		if !c.Heard(what) {
			return errors.New("no notification for " + what)
		}
		return nil
	})
}

// Tool calls a tool, and returns its first text and whether it is an error.
func (c *Client) Tool(name string, arguments map[string]any) (text string, isError bool) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	Check(c.t, err)
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}
