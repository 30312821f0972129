// Package load makes MCP requests as cheaply as it can, since it shares the machine with the servers
// that it measures: requests are built once, and sent on raw connections.
package load

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http/httputil"
	"strconv"
	"time"
)

// patience bounds the wait for a reply.
const patience = time.Minute

// Conn is an HTTP/1.1 connection that carries one request at a time.
type Conn struct {
	tcp    *net.TCPConn
	reader *bufio.Reader
	body   bytes.Buffer
}

// head is what the benchmark needs of a reply's headers.
type head struct {
	status  int
	length  int64
	chunked bool
	session string
}

func dial(ctx context.Context, address string, buffer int) (*Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &Conn{tcp: conn.(*net.TCPConn), reader: bufio.NewReaderSize(conn, buffer)}, nil
}

// Close resets the connection, so that tens of thousands leave no ports in TIME_WAIT.
func (c *Conn) Close() {
	_ = c.tcp.SetLinger(0)
	_ = c.tcp.Close()
}

// Do sends a request and returns the body of its reply, which is valid until the next call. Any
// status but 2xx is a *StatusError.
func (c *Conn) Do(request []byte) ([]byte, error) {
	h, err := c.send(request)
	if err != nil {
		return nil, err
	}
	return c.readBody(h)
}

// StatusError is a refusal.
type StatusError struct {
	Status int
	Body   string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %.200s", e.Status, e.Body) }

func (c *Conn) send(request []byte) (head, error) {
	if err := c.tcp.SetDeadline(time.Now().Add(patience)); err != nil {
		return head{}, err
	}
	if _, err := c.tcp.Write(request); err != nil {
		return head{}, err
	}
	return c.readHead()
}

// readHead stands in for http.ReadResponse, whose allocations would hold back the fastest server most.
func (c *Conn) readHead() (h head, err error) {
	line, err := c.reader.ReadSlice('\n')
	if err != nil {
		return h, err
	}
	_, line, _ = bytes.Cut(line, []byte(" "))
	status, _, _ := bytes.Cut(line, []byte(" "))
	h.status, err = strconv.Atoi(string(status))
	for err == nil {
		line, err = c.reader.ReadSlice('\n')
		name, value, found := bytes.Cut(line, []byte(":"))
		if err != nil || !found {
			break
		}
		switch value = bytes.TrimSpace(value); string(name) {
		case "Content-Length":
			h.length, err = strconv.ParseInt(string(value), 10, 64)
		case "Transfer-Encoding":
			h.chunked = true
		case "Mcp-Session-Id":
			h.session = string(value)
		}
	}
	return h, err
}

func (c *Conn) readBody(h head) ([]byte, error) {
	c.body.Reset()
	var err error
	if !h.chunked {
		_, err = io.CopyN(&c.body, c.reader, h.length)
	} else if _, err = c.body.ReadFrom(httputil.NewChunkedReader(c.reader)); err == nil {
		_, err = c.reader.Discard(len("\r\n"))
	}
	if err == nil && h.status/100 != 2 {
		err = &StatusError{Status: h.status, Body: c.body.String()}
	}
	return c.body.Bytes(), err
}
