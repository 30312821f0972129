package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"

	"github.com/mcpres/mcpres/mcpserver"
)

// drainTimeout bounds the wait for requests under way at shutdown.
const drainTimeout = 15 * time.Second

// server is an HTTP server on a port that is already open.
type server struct {
	http     *http.Server
	listener net.Listener
}

// listen opens the ports, in the order in which they are to be drained. The operator is leaving once
// stop has ended.
func (o *operator) listen(running, stop context.Context, mcp *http.ServeMux) (servers []*server, err error) {
	certificates, err := o.certificates(running)
	if err != nil {
		return nil, err
	}
	metrics := http.NewServeMux()
	metrics.Handle("GET /metrics", o.metrics.Handler())
	for _, port := range []struct {
		name, address string
		handler       http.Handler
		tls           *tls.Config
	}{
		{"mcp", o.MCPAddress, closingWhen(stop, o.withProbes(stop, mcp)), certificates},
		{"metrics", o.MetricsAddress, metrics, nil},
		{"health-probe", o.HealthAddress, o.withProbes(stop, http.NewServeMux()), nil},
	} {
		if port.address == off || port.address == "" {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(running, "tcp", port.address)
		if err != nil {
			return nil, fmt.Errorf("--%s-bind-address: %w", port.name, err)
		}
		context.AfterFunc(running, func() { _ = listener.Close() })
		o.log.Info("listening", "port", port.name, "address", listener.Addr().String(), "tls", port.tls != nil)
		servers = append(servers, &server{listener: netutil.LimitListener(listener, o.MaxConnections), http: &http.Server{
			Handler: port.handler, TLSConfig: port.tls, MaxHeaderBytes: 32 << 10,
			// The read timeouts end with the request's body. Writes have deadlines of their own, so
			// that a stream may stay quiet for ever.
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
			// On HTTP/2 a write's deadline only queues a reset, which a full socket never takes.
			HTTP2:       &http.HTTP2Config{WriteByteTimeout: mcpserver.WriteTimeout},
			BaseContext: func(net.Listener) context.Context { return context.WithoutCancel(running) }, // for its logger
			ErrorLog:    slog.NewLogLogger(o.log.Handler(), slog.LevelDebug),
		}})
	}
	return servers, nil
}

func (o *operator) certificates(running context.Context) (*tls.Config, error) {
	if o.TLSCertFile == "" {
		return nil, nil
	}
	watcher, err := certwatcher.New(o.TLSCertFile, o.TLSKeyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert-file and --tls-key-file: %w", err)
	}
	go func() {
		if err := watcher.Start(running); err != nil && running.Err() == nil {
			o.log.Error("the certificate will not be reloaded", "err", err)
		}
	}()
	return &tls.Config{GetCertificate: watcher.GetCertificate, MinVersion: tls.VersionTLS12}, nil
}

// closingWhen makes busy clients move to another replica by themselves. Closing their idle connections
// instead would cut off a POST that is just being sent, which no client repeats.
func closingWhen(stop context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if stop.Err() != nil {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

// withProbes adds the health paths. The MCP port has them too, for load balancers that check the port
// to which they send traffic.
func (o *operator) withProbes(stop context.Context, mux *http.ServeMux) http.Handler {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		switch {
		case stop.Err() != nil:
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
		case !o.registry.Ready():
			http.Error(w, "loading the McpResources", http.StatusServiceUnavailable)
		default:
			_, _ = io.WriteString(w, "ok")
		}
	})
	return mux
}

func (s *server) serve() (err error) {
	if s.http.TLSConfig != nil {
		err = s.http.ServeTLS(s.listener, "", "")
	} else {
		err = s.http.Serve(s.listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *server) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
}
