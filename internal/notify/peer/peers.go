// Package peer lets replicas find each other, and keeps them from contradicting each other.
package peer

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

const (
	portName    = "mcp"
	dialTimeout = 2 * time.Second
)

// Options say how to find the peers.
type Options struct {
	// Service is the one whose endpoints are the replicas, and Replica this one's pod name.
	Service types.NamespacedName
	Replica string
	// CAFile verifies the peers, which serve TLS if it is set. SystemRoots trusts the system's too.
	CAFile      string
	SystemRoots bool
}

// Peers are the other endpoints of the Service. They implement mcpserver.Replicas.
type Peers struct {
	self      string
	slices    *kubewatch.Set[*discoveryv1.EndpointSlice] // nil without a Service
	scheme    string
	transport *http.Transport
	left      departures
}

type replica struct {
	url     *url.URL
	serving bool
}

// New watches the Service's endpoints until ctx ends. With no Service, there are never any peers.
func New(ctx context.Context, cluster *kubewatch.Cluster, options Options) *Peers {
	p := &Peers{self: tagOf(options.Replica), scheme: "http"}
	if options.Service.Name == "" {
		return p
	}
	p.slices = new(kubewatch.Open(ctx, cluster, kubewatch.Kind[*discoveryv1.EndpointSlice]{
		Resource: discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), Noun: "EndpointSlice",
		Labels: discoveryv1.LabelServiceName + "=" + options.Service.Name,
		Trim: func(slice *discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice {
			return &discoveryv1.EndpointSlice{ObjectMeta: kubewatch.TrimMeta(&slice.ObjectMeta), Endpoints: slice.Endpoints, Ports: slice.Ports}
		},
	}, options.Service.Namespace))
	p.slices.OnChange(ctx, "", nil, func() {
		replicas, _ := p.replicas(ctx) // those that cannot be listed count as gone
		p.left.note(replicas)
	})

	// No proxy from the environment: tokens go to our own replicas and nowhere else. Keep-alive probes
	// end a forwarded stream whose replica vanished without a word.
	dialer := &net.Dialer{Timeout: dialTimeout, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}}
	p.transport = &http.Transport{
		DialContext: dialer.DialContext, MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second, ResponseHeaderTimeout: 15 * time.Second,
		DialTLSContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			config, err := options.TLSConfig()
			if err != nil {
				return nil, err
			}
			return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, network, address)
		},
	}
	if options.CAFile != "" {
		p.scheme = "https"
	}
	context.AfterFunc(ctx, p.transport.CloseIdleConnections)
	return p
}

// TLSConfig verifies the peers. It reads the CA, and is called at each dial so that the CA can rotate.
func (o Options) TLSConfig() (*tls.Config, error) {
	bundle, err := os.ReadFile(o.CAFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if o.SystemRoots {
		if roots, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
	}
	if !roots.AppendCertsFromPEM(bundle) {
		return nil, errors.New(o.CAFile + " holds no certificate")
	}
	return &tls.Config{RootCAs: roots, ServerName: o.Service.Name + "." + o.Service.Namespace + ".svc", MinVersion: tls.VersionTLS12}, nil
}

// tagOf stands for a pod's name in session ids, which clients see.
func tagOf(pod string) string {
	sum := sha256.Sum256([]byte(pod))
	return hex.EncodeToString(sum[:8])
}

// Self returns this replica's tag.
func (p *Peers) Self() string { return p.self }

// Find returns where a replica is, even if it is not ready, and how to reach it.
func (p *Peers) Find(ctx context.Context, tag string) (*url.URL, http.RoundTripper) {
	replicas, _ := p.replicas(ctx) // one that cannot be found is as good as gone
	return replicas[tag].url, p.transport
}

// replicas returns the others, by tag.
func (p *Peers) replicas(ctx context.Context) (map[string]replica, error) {
	replicas := map[string]replica{}
	if p.slices == nil {
		return replicas, nil
	}
	slices, err := p.slices.Select(ctx, nil)
	for _, slice := range slices {
		for _, port := range slice.Ports {
			if ptr.Deref(port.Name, "") != portName || port.Port == nil {
				continue
			}
			for _, endpoint := range slice.Endpoints {
				if endpoint.TargetRef == nil || len(endpoint.Addresses) == 0 {
					continue
				}
				replicas[tagOf(endpoint.TargetRef.Name)] = replica{
					url:     &url.URL{Scheme: p.scheme, Host: net.JoinHostPort(endpoint.Addresses[0], strconv.Itoa(int(*port.Port))), Path: "/"},
					serving: ptr.Deref(endpoint.Conditions.Serving, true),
				}
			}
		}
	}
	delete(replicas, p.self)
	return replicas, err
}
