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
		hops := strings.Split(line, ",")
		for j, hop := range hops {
			hop = strings.TrimSpace(hop)
			if withPort, err := netip.ParseAddrPort(hop); err == nil {
				hop = withPort.Addr().String()
			}
			hops[j] = strings.Trim(hop, "[]")
		}
		lines[i] = strings.Join(hops, ",")
	}
}
