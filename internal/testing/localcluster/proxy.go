package localcluster

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// Request is what a [Proxy] notes of a request.
type Request struct {
	Method, Path string
	Watch        bool
}

// Proxy stands between one client and the API server, to count that client's
// requests and to make faults that no other client sees.
type Proxy struct {
	// Config reaches the API server through the proxy.
	Config *rest.Config

	forward *httputil.ReverseProxy
	serving tls.Certificate
	address string

	mu       sync.Mutex
	server   *http.Server
	requests map[Request]int
	faults   map[*fault]struct{}
	watches  map[*watchBody]struct{}
	// expired counts, for each watched collection, the resumptions that are due a 410.
	expired map[string]int
	delay   time.Duration
	// flowing is closed unless watch events are held.
	flowing chan struct{}
}

type fault struct {
	matches func(Request) bool
	over    chan struct{}
	// status is the answer to give at once, or 0 to wait until over is closed.
	status int
}

// NewProxy starts a proxy that acts with upstream's identity. The caller must
// call [Proxy.Close].
func (c *Cluster) NewProxy(ctx context.Context, upstream *rest.Config) (*Proxy, error) {
	target, err := url.Parse(upstream.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		serving:  c.serving,
		address:  loopback + ":0",
		requests: map[Request]int{},
		faults:   map[*fault]struct{}{},
		watches:  map[*watchBody]struct{}{},
		expired:  map[string]int{},
		flowing:  make(chan struct{}),
	}
	close(p.flowing)
	p.forward = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
		Transport:      transport,
		FlushInterval:  -1,
		ModifyResponse: p.interceptWatch,
		ErrorHandler:   func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:       log.New(io.Discard, "", 0),
	}
	p.Config = &rest.Config{
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.Config.CAData},
		QPS:             upstream.QPS,
		Burst:           upstream.Burst,
	}
	if err := p.Accept(ctx); err != nil {
		return nil, err
	}
	p.Config.Host = "https://" + p.address
	return p, nil
}

// Close stops the proxy.
func (p *Proxy) Close() { p.Refuse() }

// Refuse cuts every connection and refuses new ones, until [Proxy.Accept].
func (p *Proxy) Refuse() {
	p.mu.Lock()
	server := p.server
	p.mu.Unlock()
	_ = server.Close() // It can only fail to close what is closed.
}

// Accept listens again, on the same address.
func (p *Proxy) Accept(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	server, address, err := serveTLS(ctx, p.address, p.serving, p.handler(p.Config.BearerToken))
	if err != nil {
		return err
	}
	p.server, p.address = server, address.String()
	return nil
}

// Count returns how many requests so far match; nil matches all.
func (p *Proxy) Count(matches func(Request) bool) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := 0
	for request, n := range p.requests {
		if matches == nil || matches(request) {
			total += n
		}
	}
	return total
}

// Stall leaves new requests that match unanswered until resume is called.
func (p *Proxy) Stall(matches func(Request) bool) (resume func()) {
	return p.Reject(matches, 0)
}

// Reject answers new requests that match with an HTTP status until resume is called. A 429 has the
// Retry-After that the API server gives it.
func (p *Proxy) Reject(matches func(Request) bool, status int) (resume func()) {
	s := &fault{matches: matches, over: make(chan struct{}), status: status}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults[s] = struct{}{}
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.faults, s)
		close(s.over)
	})
}

func (p *Proxy) handler(token string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "use the proxy's own config", http.StatusUnauthorized)
			return
		}
		for _, s := range p.note(Request{Method: r.Method, Path: r.URL.Path, Watch: isWatch(r)}) {
			if s.status == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "1")
			}
			if s.status != 0 {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(s.status)
				return
			}
			select {
			case <-s.over:
			case <-r.Context().Done():
				return
			}
		}
		if !p.answerExpired(w, r) {
			p.forward.ServeHTTP(w, r)
		}
	}
}

// note counts a request, and returns the faults that apply to it.
func (p *Proxy) note(request Request) []*fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests[request]++
	var matching []*fault
	for s := range p.faults {
		if s.matches(request) {
			matching = append(matching, s)
		}
	}
	return matching
}
