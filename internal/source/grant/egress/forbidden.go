package egress

import (
	"net/netip"
	"slices"

	"github.com/mcpres/mcpres/internal/base/xslices"
)

var (
	// reserved holds what netip counts as global unicast, but no grant may open.
	reserved = networks(
		"0.0.0.0/8",
		// Clouds hand out a node's credentials at these, besides the link-local ones.
		"100.100.100.200/32",     // Alibaba
		"168.63.129.16/32",       // Azure
		"192.0.0.192/32",         // Oracle
		"fd00:c1::a9fe:a9fe/128", // Oracle
		"fd00:ec2::254/128",      // AWS
		"fd00:ec2::23/128",       // AWS, for pods
		"fd20:ce::254/128",       // Google
		"fd00:a9fe:a9fe::1/128",  // Linode
	)
	// endInIPv4 holds the NAT64 and IPv4-compatible addresses.
	endInIPv4 = networks("64:ff9b::/96", "64:ff9b:1::/48", "::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

// forbidden reports whether an address that is not loopback is closed to every grant.
func forbidden(address netip.Addr) bool {
	bytes := address.As16()
	switch {
	case !address.IsGlobalUnicast() || address.Zone() != "" || within(reserved, address):
		return true
	case within(endInIPv4, address):
		return forbidden(netip.AddrFrom4([4]byte(bytes[12:])))
	case sixToFour.Contains(address):
		return forbidden(netip.AddrFrom4([4]byte(bytes[2:6])))
	}
	return false
}

func within(list []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(list, func(network netip.Prefix) bool { return network.Contains(address) })
}

func networks(cidrs ...string) []netip.Prefix {
	return xslices.Map(cidrs, netip.MustParsePrefix)
}
