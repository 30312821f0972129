package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// Era is a version of the protocol.
type Era string

// The latest version with no sessions, and the latest with them.
const (
	Modern Era = "2026-07-28"
	Legacy Era = "2025-11-25"
)

// Endpoint is a server's /mcp, and how to speak to it.
type Endpoint struct {
	Address string
	Era     Era
	Token   string
}

// Client is one connection to an Endpoint, with a session of its own if the server has those.
type Client struct {
	*Conn

	endpoint Endpoint
	session  string
}

// Params are those of every request that the benchmark makes.
type Params struct {
	URI           string            `json:"uri,omitempty"`
	Cursor        string            `json:"cursor,omitempty"`
	Name          string            `json:"name,omitempty"`
	Arguments     map[string]string `json:"arguments,omitempty"`
	Notifications *filter           `json:"notifications,omitempty"`
	Meta          *meta             `json:"_meta,omitempty"`

	ProtocolVersion Era             `json:"protocolVersion,omitempty"`
	Capabilities    *struct{}       `json:"capabilities,omitempty"`
	ClientInfo      *implementation `json:"clientInfo,omitempty"`
}

type filter struct {
	URIs []string `json:"resourceSubscriptions"`
}

type meta struct {
	ProtocolVersion Era            `json:"io.modelcontextprotocol/protocolVersion"`
	Capabilities    struct{}       `json:"io.modelcontextprotocol/clientCapabilities"`
	ClientInfo      implementation `json:"io.modelcontextprotocol/clientInfo"`
}

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

var self = implementation{Name: "bench", Version: "0"}

// Connect returns a Client, which must be closed.
func (e Endpoint) Connect(ctx context.Context) (*Client, error) { return e.connect(ctx, 16<<10) }

func (e Endpoint) connect(ctx context.Context, buffer int) (*Client, error) {
	conn, err := dial(ctx, e.Address, buffer)
	if err != nil {
		return nil, err
	}
	c := &Client{Conn: conn, endpoint: e}
	if e.Era == Modern {
		return c, nil
	}
	h, err := c.send(c.Request("initialize", Params{ProtocolVersion: e.Era, Capabilities: &struct{}{}, ClientInfo: &self}))
	if err == nil {
		_, err = c.readBody(h)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("initialize: %w", err)
	}
	c.session = h.session
	return c, nil
}

// Request returns the bytes of a JSON-RPC request, for Do.
func (c *Client) Request(method string, params Params) []byte {
	header := http.Header{"Content-Type": {"application/json"}}
	if c.endpoint.Era == Modern {
		params.Meta = &meta{ProtocolVersion: Modern, ClientInfo: self}
		header.Set("Mcp-Method", method)
		header.Set("Mcp-Name", cmp.Or(params.URI, params.Name))
	}
	body, _ := json.Marshal(struct { // It holds only strings.
		JSONRPC string `json:"jsonrpc"`
		ID      int    `json:"id"`
		Method  string `json:"method"`
		Params  Params `json:"params"`
	}{"2.0", 1, method, params})
	return c.format(http.MethodPost, header, body)
}

func (c *Client) format(method string, header http.Header, body []byte) []byte {
	header.Set("Accept", "application/json, text/event-stream")
	header.Set("Mcp-Protocol-Version", string(c.endpoint.Era))
	header.Set("Mcp-Session-Id", c.session)
	if c.endpoint.Token != "" {
		header.Set("Authorization", "Bearer "+c.endpoint.Token)
	}
	request := fmt.Appendf(nil, "%s /mcp HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", method, c.endpoint.Address, len(body))
	for name, values := range header {
		if values[0] != "" {
			request = fmt.Appendf(request, "%s: %s\r\n", name, values[0])
		}
	}
	return fmt.Appendf(request, "\r\n%s", body)
}

// Result is what the benchmark looks at in any result.
type Result struct {
	// Contents answers a read, and Content a tool.
	Contents, Content []struct{ Text string }
	Resources         []struct{ URI string }
	ResourceTemplates []struct{ URITemplate string }
	NextCursor        string
}

// Text returns the one text of a read or a tool, or "".
func (r Result) Text() string {
	if texts := append(r.Contents, r.Content...); len(texts) == 1 { //nolint:gocritic // One of the two is empty.
		return texts[0].Text
	}
	return ""
}

// Call makes a request, and returns its result and the Exchange that repeats it.
func (c *Client) Call(method string, params Params) (Result, Exchange, error) {
	request := c.Request(method, params)
	body, err := c.Do(request)
	if err != nil {
		return Result{}, Exchange{}, fmt.Errorf("%s: %w", method, err)
	}
	// A server may answer with a stream of one event.
	message := body
	if bytes.HasPrefix(body, []byte("event:")) {
		_, message, _ = bytes.Cut(body, []byte("data:"))
	}
	var reply struct{ Result *Result }
	if err := json.Unmarshal(message, &reply); err != nil || reply.Result == nil {
		return Result{}, Exchange{}, fmt.Errorf("%s has no result: %.200s", method, body)
	}
	return *reply.Result, Exchange{request: request, reply: bytes.Clone(body)}, nil
}

// Read reads a URI, checks its text, and returns the Exchange that repeats that.
func (c *Client) Read(uri, want string) (Exchange, error) {
	result, exchange, err := c.Call("resources/read", Params{URI: uri})
	if err == nil && result.Text() != want {
		err = fmt.Errorf("%s reads %.80q, not %.80q", uri, result.Text(), want)
	}
	return exchange, err
}
