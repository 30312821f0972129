package egress

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

var hostName = regexp.MustCompile(`^(\*\.)?([A-Za-z0-9_][-A-Za-z0-9_]*\.)*[-A-Za-z0-9_]*[A-Za-z][-A-Za-z0-9_]*\.?$`)

// Destination is a host, *.suffix, an address or a CIDR.
type Destination struct {
	// Exactly one is set.
	name    string
	network netip.Prefix
}

// ParseDestination reads a Destination. Letter case and a trailing dot do not matter.
func ParseDestination(text string) (Destination, error) {
	if address, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil && address.Zone() == "" {
		address = address.Unmap()
		return Destination{network: netip.PrefixFrom(address, address.BitLen())}, nil
	}
	if network, err := netip.ParsePrefix(text); err == nil && !network.Addr().Is4In6() {
		return Destination{network: network.Masked()}, nil
	}
	if !hostName.MatchString(text) {
		return Destination{}, fmt.Errorf("%q is not a host, *.suffix, address or CIDR; write it in ASCII, with no scheme, port or path", text)
	}
	return Destination{name: canonical(text)}, nil
}

// Covers reports whether a host, which is a name or an address, belongs to d. It resolves nothing.
func (d Destination) Covers(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return d.network.Contains(address.Unmap())
	}
	if d.name == "" || !hostName.MatchString(host) {
		return false
	}
	if suffix, wild := strings.CutPrefix(d.name, "*"); wild {
		return strings.HasSuffix(canonical(host), suffix)
	}
	return canonical(host) == d.name
}

func (d Destination) String() string {
	switch {
	case d.name != "":
		return d.name
	case d.network.IsSingleIP():
		return d.network.Addr().String()
	}
	return d.network.String()
}

func canonical(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
