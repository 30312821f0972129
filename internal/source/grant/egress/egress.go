// Package egress decides which destinations a namespace's sources may reach, and dials only those.
package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
)

const (
	everyNamespace = "*"
	lookupTimeout  = 3 * time.Second
	dialTimeout    = 15 * time.Second
)

// Grants is the value of the repeatable flag --egress. The zero value grants nothing.
type Grants struct{ grants []grant }

type grant struct {
	namespace   string
	destination Destination
}

// Set adds a grant, written NAMESPACE=DESTINATION.
func (g *Grants) Set(text string) error {
	namespace, rest, found := strings.Cut(text, "=")
	namespace = strings.TrimSpace(namespace)
	if !found || namespace != everyNamespace && len(validation.IsDNS1123Label(namespace)) > 0 {
		return errors.New("write NAMESPACE=DESTINATION, where the namespace may be *")
	}
	destination, err := ParseDestination(strings.TrimSpace(rest))
	if err != nil {
		return err
	}
	g.grants = append(g.grants, grant{namespace, destination})
	return nil
}

// Type names the flag's value in help.
func (*Grants) Type() string { return "NAMESPACE=DESTINATION" }

func (g *Grants) String() string {
	texts := xslices.Map(g.grants, func(g grant) string { return g.namespace + "=" + g.destination.String() })
	return strings.Join(texts, ",")
}

// Route returns the way from a namespace to a host, which is a name or an address.
func (g *Grants) Route(namespace, host string) Route {
	route := Route{namespace: namespace, host: host, lookup: net.DefaultResolver.LookupNetIP}
	for _, grant := range g.grants {
		switch {
		case grant.namespace != namespace && grant.namespace != everyNamespace:
		case grant.destination.network.IsValid():
			route.networks = append(route.networks, grant.destination.network)
		case grant.destination.Covers(host):
			route.named = true
		}
	}
	return route
}

// Route is what one namespace's grants say about one host. Its refusals are *failure.Error.
type Route struct {
	namespace, host string
	named           bool // the host is granted by its name
	networks        []netip.Prefix
	lookup          func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Check tells whether Dial would be allowed, without contacting the host. It resolves a name only
// where nothing but a grant by address could cover it.
func (r Route) Check(ctx context.Context) error {
	if address, err := netip.ParseAddr(r.host); err == nil {
		return r.permit(address)
	}
	switch {
	case canonical(r.host) == "localhost" && r.permit(netip.IPv6Loopback()) != nil:
		return r.permit(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	case r.named:
		return nil
	case len(r.networks) == 0:
		return r.notGranted()
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	// A name that does not resolve has no granted address either.
	addresses, _ := r.lookup(ctx, "ip", r.host)
	if slices.ContainsFunc(addresses, func(address netip.Addr) bool { return r.permit(address) == nil }) {
		return nil
	}
	return r.notGranted()
}

// Dial connects to hostPort, which stands for the route's host. The check runs on each socket just
// before it connects, so no DNS answer can get around it.
func (r Route) Dial(ctx context.Context, _, hostPort string) (net.Conn, error) {
	if !r.named && len(r.networks) == 0 {
		return nil, r.notGranted()
	}
	// net/http and pgx go on dialling after their caller has given up.
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var permitted atomic.Bool
	dialer := net.Dialer{Control: func(_, dialled string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(dialled)
		if err != nil {
			return r.notGranted()
		}
		if err := r.permit(address.Addr()); err != nil {
			return err
		}
		permitted.Store(true)
		return nil
	}}
	conn, err := dialer.DialContext(ctx, "tcp", hostPort)
	if err == nil {
		return conn, nil
	}
	refusal, refused := errors.AsType[*failure.Error](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	// Of several addresses the first one's failure is reported, which may be one that is not granted.
	case refused && !permitted.Load():
		return nil, refusal
	case unresolved && !r.named:
		return nil, r.notGranted()
	case unresolved:
		return nil, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s is unreachable: its name does not resolve", r.host)
	}
	return nil, failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s is unreachable: no connection could be made; check that it is up, and its port", hostPort)
}

func (r Route) permit(address netip.Addr) error {
	address = address.Unmap()
	switch {
	case address.IsLoopback():
		// A wide grant such as 0.0.0.0/0 is not meant to open the operator's own ports.
		if !slices.ContainsFunc(r.networks, func(network netip.Prefix) bool { return network.Addr().IsLoopback() && network.Contains(address) }) {
			return failure.Errorf(v1alpha1.ReasonDestinationNotPermitted,
				"%s is a loopback destination, which is granted only by its address; an admin adds that to the chart's egress value (the flag --egress %s=%s)",
				r.host, r.namespace, address)
		}
	case forbidden(address):
		return failure.Errorf(v1alpha1.ReasonDestinationNotPermitted,
			"%s is a link-local, cloud metadata, multicast or unspecified destination, which no egress grant can allow", r.host)
	case !r.named && !within(r.networks, address):
		return r.notGranted()
	}
	return nil
}

func (r Route) notGranted() error {
	return failure.Errorf(v1alpha1.ReasonDestinationNotPermitted,
		"the destination %[1]s is not granted to namespace %[2]s; an admin adds it to the chart's egress value (the flag --egress %[2]s=%[1]s)", r.host, r.namespace)
}
