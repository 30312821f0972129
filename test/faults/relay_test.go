package faults_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// relay is a stretch of network in front of a port, which can fail.
type relay struct {
	address *net.TCPAddr
	// down closes every new connection, and deaf swallows whatever is sent.
	down, deaf atomic.Bool
	accepted   atomic.Int64

	mu   sync.Mutex
	open map[net.Conn]struct{}
}

// newRelay closes a connection whose server has been quiet for idle, unless that is 0.
func newRelay(t testing.TB, target string, idle time.Duration) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	r := &relay{address: listener.Addr().(*net.TCPAddr), open: map[net.Conn]struct{}{}}
	t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.accepted.Add(1)
			go r.carry(client, target, idle)
		}
	}()
	return r
}

func (r *relay) carry(client net.Conn, target string, idle time.Duration) {
	r.mu.Lock()
	r.open[client] = struct{}{}
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		client.Close()
		delete(r.open, client)
	}()
	if r.down.Load() {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go r.copy(server, client, 0)
	r.copy(client, server, idle)
}

func (r *relay) copy(to, from net.Conn, idle time.Duration) {
	defer to.Close()
	for buffer := make([]byte, 4096); ; {
		if idle > 0 {
			from.SetReadDeadline(time.Now().Add(idle))
		}
		n, err := from.Read(buffer)
		if !r.deaf.Load() {
			to.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// cut closes the connections that are open.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for client := range r.open {
		client.Close()
	}
}

// heal undoes down and deaf.
func (r *relay) heal() {
	r.down.Store(false)
	if r.deaf.Swap(false) {
		r.cut() // they have lost bytes
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// gateway answers 502 where a connection fails, as an ingress does, so that tests can go on.
func gateway(next http.RoundTripper) *http.Client {
	return &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		reply, err := next.RoundTrip(r)
		if err == nil && reply.Header.Get("Content-Type") != "text/event-stream" {
			defer reply.Body.Close()
			var body []byte
			body, err = io.ReadAll(reply.Body)
			reply.Body = io.NopCloser(bytes.NewReader(body))
		}
		if err != nil {
			reply = &http.Response{StatusCode: http.StatusBadGateway, Body: io.NopCloser(strings.NewReader(err.Error()))}
		}
		return reply, nil
	})}
}
