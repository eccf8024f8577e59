package egress

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
)

// guard decides which addresses may be dialled.
type guard struct {
	allow  []netip.Prefix
	public *ssrf.Guardian
}

func newGuard(allow []netip.Prefix) guard {
	return guard{allow: slices.Clone(allow), public: ssrf.New()}
}

func (g guard) permits(addr netip.Addr) bool {
	// An IPv4-mapped address is dialled as the IPv4 address in it.
	addr = addr.WithZone("").Unmap()
	return slices.ContainsFunc(g.allow, func(p netip.Prefix) bool { return p.Contains(addr) }) || g.isPublic(addr)
}

func (g guard) isPublic(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	// In an IPv6-only network, every IPv4 receiver has a NAT64 address.
	if ssrf.IPv6NAT64Prefix.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return g.public.SafeAddr(addr) == nil
}

// mayPermit is false for a host that cannot stand for a permitted address.
func (g guard) mayPermit(host string) bool {
	addrs := fixedAddrs(host)
	return addrs == nil || slices.ContainsFunc(addrs, g.permits)
}

// fixedAddrs returns the addresses of a host that needs no lookup, and nil for any other.
func fixedAddrs(host string) []netip.Addr {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr}
	}
	name := strings.TrimSuffix(host, ".")
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	}
	return nil
}

// Check refuses a URL that is plainly out of bounds, with no lookup and no
// dial. Any other URL is still checked at every dial.
func (c *Client) Check(u *url.URL) error {
	o, err := originOf(u)
	switch {
	case err != nil:
		return &Error{Cause: Invalid, message: err.Error(), unsent: true}
	case c.config.RequireHTTPS && !o.secure:
		return insecure()
	case !c.guard.mayPermit(o.host):
		return blocked(o.host)
	default:
		return nil
	}
}

// blocked returns the Error for a host that may not be called. It does not say what the name resolved to, which would let users map the
// operator's network.
func blocked(host string) *Error {
	const format = "%s is not a public address: use one that is, or have the operator add its range to --allow-targets"
	return &Error{Cause: Blocked, message: fmt.Sprintf(format, host), unsent: true}
}

func insecure() *Error {
	const message = "the URL must start with https://, because the operator has set --require-https"
	return &Error{Cause: Insecure, message: message, unsent: true}
}
