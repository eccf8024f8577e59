package handlers

import (
	"net/netip"
	"strings"

	"github.com/gin-gonic/gin"
)

const headerForwardedFor = "X-Forwarded-For"

// dropForwardedPorts leaves bare addresses in X-Forwarded-For. Some proxies add the
// client's port, and gin would then take the proxy's own address for every client's.
func dropForwardedPorts(c *gin.Context) {
	lines := c.Request.Header[headerForwardedFor]
	for i, line := range lines {
		var hops []string
		for hop := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || r == ' ' || r == '\t' }) {
			hops = append(hops, bareAddress(hop))
		}
		lines[i] = strings.Join(hops, ",")
	}
}

// bareAddress removes the port, the brackets and the zone from an address. Some proxies add the port to an IPv6 address without brackets.
// What is no address is returned as it is.
func bareAddress(hop string) string {
	withoutPort := hop[:max(strings.LastIndexByte(hop, ':'), 0)]
	for _, text := range []string{hop, withoutPort} {
		if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
			return addr.WithZone("").Unmap().String()
		}
	}
	return hop
}
