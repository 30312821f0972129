//go:build e2e

package e2e_test

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
)

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"
)

var eras = []string{modern, legacy}

// installRelay copies ./relay into the workbench pod.
func (h *harness) installRelay(t *testing.T) {
	node := h.kubectl(t, "get", "pod/workbench", "-n", h.shop, "-o", "jsonpath={.spec.nodeName}")
	arch := h.kubectl(t, "get", "node", node, "-o", "jsonpath={.status.nodeInfo.architecture}")
	path := filepath.Join(h.scratch, "relay")
	build := h.command("go", "build", "-trimpath", "-o", path, "./test/e2e/relay")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch)
	output(t, build)

	binary, err := os.Open(path)
	check(t, err)
	defer binary.Close()
	upload := h.command(h.kubectlPath, "exec", "-i", "workbench", "-n", h.shop, "--", "sh", "-c", "cat >/work/relay && chmod +x /work/relay")
	upload.Stdin = binary
	output(t, upload)
}

// dial connects to address from inside the cluster, so that the Service's own
// routing picks the replica. A port-forward would stay with one pod.
func (h *harness) dial(_ context.Context, _, address string) (net.Conn, error) {
	request := h.clientset.CoreV1().RESTClient().Post().Namespace(h.shop).Resource("pods").Name("workbench").SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Command: []string{"/work/relay", address}, Stdin: true, Stdout: true}, scheme.ParameterCodec)
	executor, err := remotecommand.NewSPDYExecutor(h.config, http.MethodPost, request.URL())
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		_ = executor.StreamWithContext(h.ctx, remotecommand.StreamOptions{Stdin: eofOnClose{far}, Stdout: discardOnClose{far}})
	}()
	return near, nil
}

// eofOnClose and discardOnClose keep client-go from logging a closed connection as an error.
type (
	eofOnClose     struct{ io.Reader }
	discardOnClose struct{ io.Writer }
)

func (r eofOnClose) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil {
		err = io.EOF
	}
	return n, err
}

func (w discardOnClose) Write(p []byte) (int, error) {
	_, _ = w.Writer.Write(p)
	return len(p), nil
}

// endpoint is the Service of mcpres, by its ClusterIP.
type endpoint struct {
	url, token string
	transport  *http.Transport
}

func (h *harness) endpoint(t *testing.T, namespace string, tlsConfig *tls.Config) endpoint {
	service := func(field string) string {
		return h.kubectl(t, "get", "service/mcpres", "-n", namespace, "-o", "jsonpath={.spec."+field+"}")
	}
	return endpoint{
		url:       service("ports[0].appProtocol") + "://" + net.JoinHostPort(service("clusterIP"), service("ports[0].port")) + "/mcp",
		token:     h.kubectl(t, "create", "token", "mcpres-client", "-n", namespace, "--audience", "mcpres"),
		transport: &http.Transport{DialContext: h.dial, TLSClientConfig: tlsConfig},
	}
}

// session is a client of the official SDK, with connections of its own.
type session struct {
	*mcp.ClientSession
	token     string
	transport *http.Transport
	updated   chan struct{}
	// listening and ended tell of the stream that carries notifications, which the SDK hides.
	listening, ended chan struct{}
	listen, end      func()
}

func (e endpoint) connect(ctx context.Context, era string, subscriber bool) (*session, error) {
	s := &session{
		token: e.token, transport: e.transport.Clone(),
		updated: make(chan struct{}, 1), listening: make(chan struct{}), ended: make(chan struct{}),
	}
	s.listen, s.end = sync.OnceFunc(func() { close(s.listening) }), sync.OnceFunc(func() { close(s.ended) })
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) {
			select {
			case s.updated <- struct{}{}:
			default:
			}
		},
	})
	var err error
	s.ClientSession, err = client.Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: e.url, HTTPClient: &http.Client{Transport: s}, MaxRetries: -1, DisableStandaloneSSE: !subscriber,
	}, &mcp.ClientSessionOptions{ProtocolVersion: era})
	if err != nil {
		s.transport.CloseIdleConnections()
	}
	return s, err
}

func (s *session) close() {
	_ = s.Close()
	s.transport.CloseIdleConnections()
}

func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.transport.RoundTrip(request)
	if request.Method != http.MethodGet && request.Header.Get("Mcp-Method") != "subscriptions/listen" {
		return response, err
	}
	if err != nil || response.StatusCode != http.StatusOK {
		s.end()
		return response, err
	}
	if request.Method == http.MethodGet {
		s.listen()
	}
	response.Body = streamBody{response.Body, s}
	return response, nil
}

type streamBody struct {
	io.ReadCloser
	session *session
}

// Read takes the first bytes of a listen for its acknowledgement.
func (b streamBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.session.end()
	}
	b.session.listen()
	return n, err
}

func (b streamBody) Close() error {
	b.session.end()
	return b.ReadCloser.Close()
}

func read(ctx context.Context, s *mcp.ClientSession, uri string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience/6)
	defer cancel()
	result, err := s.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "", err
	}
	return result.Contents[0].Text, nil
}
