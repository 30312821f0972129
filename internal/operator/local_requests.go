package operator

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/uri"
)

const (
	// startTimeout bounds the wait for the first lists and the history. After it, an answer says what it lacks.
	startTimeout = 25 * time.Second
	startPoll    = 2 * time.Millisecond
)

// Do answers an HTTP request to /mcp, as soon as the answer can be whole. The response may be a stream.
func (l *Local) Do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	if err := l.prepare(ctx, needsOf(body, l.sourceOf)); err != nil {
		return nil, err
	}
	// The name is never resolved. Without authentication, only a loopback Host is answered.
	request, err := http.NewRequestWithContext(ctx, method, "http://localhost/mcp", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	return l.transport.RoundTrip(request)
}

// needs are what must be there before a request is answered. Each source waits for its own watches.
type needs struct {
	// cluster is an API server that answers, and lists the first listing of every McpResource.
	cluster, lists bool
	// recording is a history that has been begun, and history one that holds the rollouts. Recording
	// fetches every object of a namespace, so a command that will never show a change does without it.
	recording, history bool
}

// needsOf returns the needs of the JSON-RPC message in a body.
func needsOf(body []byte, sourceOf func(address string) v1alpha1.SourceType) needs {
	everything := needs{cluster: true, lists: true, recording: true, history: true}
	var message struct {
		Method string
		Params struct{ URI string }
	}
	if len(body) > 0 && json.Unmarshal(body, &message) != nil {
		return everything
	}
	switch message.Method {
	case "resources/read":
		from := sourceOf(message.Params.URI)
		showsChanges := from == v1alpha1.SourceTypeChanges || from == v1alpha1.SourceTypeWorkload
		return needs{cluster: true, recording: showsChanges, history: showsChanges}
	case "resources/list", "resources/templates/list", "completion/complete":
		return needs{cluster: true, lists: true}
	case "tools/call", "prompts/get", "resources/subscribe", "subscriptions/listen":
		return everything
	}
	// A handshake or the like, so a client has come to stay.
	return needs{recording: true}
}

// sourceOf returns the kind of source behind a URI, or "".
func (l *Local) sourceOf(address string) v1alpha1.SourceType {
	if normalized, err := uri.Normalize(address); err == nil {
		if entry := l.registry.Resolve(normalized).Entry; entry != nil {
			return entry.Type
		}
	}
	return ""
}

func (l *Local) prepare(ctx context.Context, n needs) error {
	if n.recording {
		l.record()
	}
	if n.cluster {
		if err := l.reach(ctx); err != nil {
			return err
		}
	}
	_ = wait.PollUntilContextTimeout(ctx, startPoll, startTimeout, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(l.served(), func(resource *v1alpha1.McpResource) bool { return l.pending(resource, n) }), nil
	})
	if n.lists && ctx.Err() == nil {
		l.report()
	}
	return ctx.Err()
}

func (l *Local) pending(resource *v1alpha1.McpResource, n needs) bool {
	verdict, _ := l.registry.Verdict(resource)
	return n.lists && verdict.Pending ||
		n.history && verdict.Refusal == nil && resource.Spec.Source.Changes != nil &&
			l.history.Condition(resource.Namespace, resource.UID).Status == metav1.ConditionUnknown
}

// serveInProcess serves handler over pipes in memory until ctx ends, and returns the way to it.
func serveInProcess(ctx context.Context, handler http.Handler) http.RoundTripper {
	listener := &pipes{connections: make(chan net.Conn)}
	listener.open, listener.close = context.WithCancel(ctx)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return &http.Transport{DialContext: listener.dial, DisableCompression: true}
}

// pipes is a net.Listener that only its own process can dial.
type pipes struct {
	connections chan net.Conn
	open        context.Context //nolint:containedctx // The listener's lifetime, not a call's.
	close       context.CancelFunc
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case p.connections <- server:
		return client, nil
	case <-p.open.Done():
		return nil, p.open.Err()
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case connection := <-p.connections:
		return connection, nil
	case <-p.open.Done():
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.close()
	return nil
}

func (*pipes) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: "pipe"} }
