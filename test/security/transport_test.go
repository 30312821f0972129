package security_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// certificate is one for loopback, from a CA of its own, which trust knows.
type certificate struct {
	certFile, keyFile string
	trust             *tls.Config
}

// newCertificate writes into dir as the kubelet does into a Secret's volume: by swapping a link.
func newCertificate(t *testing.T, dir string) certificate {
	t.Helper()
	chain, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	harness.Check(t, err)
	data := filepath.Join(dir, "..data")
	earlier, _ := os.Readlink(data)
	version, err := os.MkdirTemp(dir, "..version")
	harness.Check(t, err)
	for name, content := range map[string][]byte{"tls.crt": chain, "tls.key": key} {
		harness.Check(t, os.WriteFile(filepath.Join(version, name), content, 0o600))
		if earlier == "" {
			harness.Check(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
		}
	}
	harness.Check(t, os.Symlink(version, data+"_tmp"))
	harness.Check(t, os.Rename(data+"_tmp", data))
	harness.Check(t, os.RemoveAll(earlier))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	return certificate{filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), &tls.Config{RootCAs: roots}}
}

func startTLS(t *testing.T, flags ...string) (*site, certificate) {
	t.Helper()
	c := newCertificate(t, t.TempDir())
	s := start(t, append(flags, "--tls-cert-file="+c.certFile, "--tls-key-file="+c.keyFile)...)
	s.client = newClient(t, overTLS(c.trust, true))
	return s, c
}

func (s *site) handshake(config *tls.Config) error {
	conn, err := tls.Dial("tcp", s.Address, config)
	if err == nil {
		conn.Close()
	}
	return err
}

func TestTLSWithReload(t *testing.T) {
	t.Parallel()
	s, first := startTLS(t)
	uri := s.publish(t, "page")
	stream := served(t, s.as(harness.Modern, harness.ClientToken).Listen(t, uri))

	old := first.trust.Clone()
	old.MinVersion, old.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	if err := s.handshake(old); err == nil || !strings.Contains(err.Error(), "protocol version") {
		t.Errorf("TLS 1.1 gives %v", err)
	}
	if reply, err := s.client.Get("http://" + s.Address + "/mcp"); err == nil && reply.StatusCode != http.StatusBadRequest {
		t.Errorf("plain HTTP gives %s", reply.Status)
	}

	// Twice, since a watch on a file is easily lost with the first swap.
	for range 2 {
		next := newCertificate(t, filepath.Dir(first.certFile))
		harness.Eventually(t, func() error { return s.handshake(next.trust) })
		if s.handshake(first.trust) == nil {
			t.Error("the first certificate is still served")
		}
		s.client = newClient(t, overTLS(next.trust, true))
		served(t, read(t, s.as(harness.Legacy, harness.ClientToken), uri))
	}
	s.change("page")
	stream.Until(t, uri)
}

func TestOrigins(t *testing.T) {
	t.Parallel()
	s := start(t, "--allowed-origins=https://app.example.com/")
	for origin, allowed := range map[string]bool{
		"https://app.example.com": true, "HTTPS://App.Example.com": true, "http://localhost:6274": true, "http://127.0.0.1": true, "http://[::1]:80": true,
		"http://app.example.com": false, "https://app.example.com:8443": false, "https://app.example.com.example.org": false, "null": false,
		"http://localhost.example.org": false, "http://127.0.0.1.example.org": false, "http://localhost@example.org": false, "http://0.0.0.0": false,
	} {
		t.Run(origin, func(t *testing.T) {
			for _, era := range eras {
				w, preflight := s.as(era, harness.ClientToken), s.as(era, "")
				w.Header = http.Header{"Origin": {origin}}
				preflight.Header = w.Header
				for status, reply := range map[int]*harness.Reply{http.StatusOK: w.Initialize(t), http.StatusNoContent: preflight.Do(t, http.MethodOptions, nil, nil)} {
					if !allowed {
						refused(t, reply, http.StatusForbidden, "--allowed-origins")
					}
					if shared := reply.Header.Get("Access-Control-Allow-Origin"); allowed != (shared == origin) || allowed != (reply.Status == status) {
						t.Errorf("got %d, shared with %q", reply.Status, shared)
					}
				}
			}
		})
	}
	s.audited(t, auditLine{Action: "request", Decision: "origin"})
}

func TestHosts(t *testing.T) {
	t.Parallel()
	open, guarded := start(t, "--auth=none", "--allowed-hosts=mcpres.example.com,other.example.com:8080"), start(t)
	for host, allowed := range map[string]bool{
		"localhost:8080": true, "127.0.0.1": true, "[::1]:8080": true, "MCPRES.example.com:443": true, "other.example.com:8080": true,
		"other.example.com:9090": false, "example.org": false, "localhost.example.org": false, "mcpres.example.com.example.org": false,
	} {
		t.Run(host, func(t *testing.T) {
			w, withToken := open.as(harness.Modern, ""), guarded.as(harness.Modern, harness.ClientToken)
			w.Header = http.Header{"Host": {host}}
			withToken.Header = w.Header
			if reply := w.Initialize(t); allowed {
				served(t, reply)
			} else {
				refused(t, reply, http.StatusForbidden, "--allowed-hosts")
			}
			// A page that rebinds its name to the endpoint has no token.
			served(t, withToken.Initialize(t))
		})
	}
	if !strings.Contains(open.Log(), "authentication is off") {
		t.Error("--auth=none gave no warning")
	}
}

func TestTimeoutsEndSlowRequestsAndLeaveQuietStreams(t *testing.T) {
	t.Parallel()
	s, c := startTLS(t, "--stream-keep-alive=1h")
	uri := s.publish(t, "page")
	var streams []*harness.Reply
	var waits []func() *harness.Reply
	for _, http2 := range []bool{false, true} {
		s.client = newClient(t, overTLS(c.trust, http2))
		for _, era := range eras {
			w := s.connect(t, era, harness.ClientToken)
			streams, waits = append(streams, served(t, w.Listen(t, uri))), append(waits, s.wait(t, w, uri))
		}
	}

	// These begin after the streams, so once they have timed out, the streams would have.
	var slow []net.Conn
	for _, sent := range []string{
		"POST /mcp HTTP/1.1\r\nHost: localhost\r\n",
		"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + harness.ClientToken + "\r\nContent-Length: 100\r\n\r\n{",
	} {
		conn, err := tls.Dial("tcp", s.Address, c.trust)
		harness.Check(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, sent)
		harness.Check(t, err)
		slow = append(slow, conn)
	}
	for _, conn := range slow {
		conn.SetReadDeadline(time.Now().Add(2 * harness.Deadline))
		if _, err := io.ReadAll(conn); os.IsTimeout(err) {
			t.Error("a request that never ends keeps its connection")
		}
	}

	s.change("page")
	for i, stream := range streams {
		stream.Until(t, uri)
		if body := waits[i]().Body; !strings.Contains(body, "page changed") {
			t.Errorf("wait %d gives %s", i, body)
		}
	}
}
