package security_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// begin sends a request's head and the start of its body, and leaves it at that.
func (s *site) begin(t *testing.T, token string, length, sent int) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", s.Address)
	harness.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%*s", token, length, sent, "")
	harness.Check(t, err)
	return conn
}

func TestRequestsUnderWayAreLimitedPerCaller(t *testing.T) {
	t.Parallel()
	s := start(t, "--max-requests=2")
	w := s.connect(t, harness.Modern, s.account(t, "slow").token)
	// A stream is no request.
	for range 3 {
		served(t, w.Listen(t))
	}
	var conns []net.Conn
	refused(t, untilLimited(t, func() *harness.Reply {
		conns = append(conns, s.begin(t, w.Token, 100, 1))
		return w.Initialize(t)
	}), http.StatusTooManyRequests, "--max-requests")
	s.connect(t, harness.Modern, harness.ClientToken)
	for _, conn := range conns {
		conn.Close()
	}
	awaitReply(t, func() *harness.Reply { return w.Initialize(t) }, `"result"`)
}

func TestLargeBodiesAreLimitedPerCaller(t *testing.T) {
	t.Parallel()
	s := start(t)
	w := s.connect(t, harness.Legacy, s.account(t, "slow").token)
	large := object{"padding": strings.Repeat(" ", 100<<10)}
	var conns []net.Conn
	for range 8 {
		conns = append(conns, s.begin(t, w.Token, 1<<20, 65<<10))
	}
	refused(t, untilLimited(t, func() *harness.Reply { return w.Call(t, "ping", large) }), http.StatusTooManyRequests, "8 MiB in request bodies")
	served(t, w.Call(t, "ping", nil))
	served(t, s.as(harness.Legacy, harness.ClientToken).Call(t, "ping", large))
	conns[0].Close()
	awaitReply(t, func() *harness.Reply { return w.Call(t, "ping", large) }, `"result"`)
}

// stalling is a connection that stops reading once it has had the start of a large reply.
type stalling struct {
	net.Conn

	read  int
	ended <-chan struct{}
}

func (c *stalling) Read(p []byte) (int, error) {
	if c.read > 64<<10 {
		<-c.ended
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	c.read += n
	return n, err
}

// stall starts a read whose client never takes the reply.
func (s *site) stall(t *testing.T, trust *tls.Config, http2 bool, token, uri string) {
	transport := overTLS(trust, http2)
	// So that it is the socket that fills, and not HTTP/2's window.
	transport.HTTP2 = &http.HTTP2Config{MaxReceiveBufferPerStream: 1 << 30}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { conn.Close() })
		return &stalling{Conn: conn, ended: t.Context().Done()}, conn.(*net.TCPConn).SetReadBuffer(32 << 10)
	}
	body := toJSON(t, object{"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": object{"uri": uri}})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL, strings.NewReader(body))
	harness.Check(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply, err := transport.RoundTrip(request)
	if err != nil || reply.StatusCode != http.StatusOK {
		t.Errorf("the read gives %v, %v", reply, err)
	}
}

func TestReadersThatStallAreLimitedAndThenDropped(t *testing.T) {
	dir := t.TempDir()
	// Two fit into a caller's 32 MiB, and none into a socket's buffers.
	harness.Check(t, os.WriteFile(filepath.Join(dir, "large"), []byte(strings.Repeat("0123456789\n", 1<<20)), 0o600))
	s, c := startTLS(t, "--volume=*/files="+dir)
	s.Declare("large", "maxSize: 16Mi, redact: {builtins: Disabled}, source: {file: {volume: files, path: large}}")
	small, large, token := s.publish(t, "small"), "mcp://"+s.Name+"/large", s.reader(t, "stalled").token
	var stalls sync.WaitGroup
	for _, http2 := range []bool{false, true} {
		stalls.Go(func() { s.stall(t, c.trust, http2, token, large) })
	}
	stalls.Wait()
	dropped := time.Now().Add(30 * time.Second)
	w := s.as(harness.Legacy, token)
	refused(t, read(t, w, large), http.StatusTooManyRequests, "32 MiB in replies")
	served(t, read(t, w, small))
	other := s.reader(t, "other").token
	s.stall(t, c.trust, false, other, large)

	t.Parallel() // only now, since the work above must be done within the write timeout
	time.Sleep(time.Until(dropped))
	// Each stalled read counts once it has ended, as do the two of the small resource.
	s.AwaitMetric(t, `mcpres_requests_total{method="resources/read",outcome="ok"} 5`)
	s.stall(t, c.trust, false, token, large)
}
