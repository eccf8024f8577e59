package handlers

import (
	"bytes"
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// call is one request.
type call struct {
	*gin.Context
	*handlers
	ctx context.Context
	who auth.Principal
	// reserved is what the request's body holds of the node's memory.
	reserved []reservation
	buffer   *bytes.Buffer
}

func (c *call) authenticate() (who auth.Principal, err error) {
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		who, err = c.Auth.Bearer(c.ctx, strings.TrimSpace(token))
	} else {
		username, password, given := c.Request.BasicAuth()
		if !given {
			return who, auth.ErrDenied
		}
		who, err = c.Auth.Basic(c.ctx, auth.Credentials{Username: username, Password: password, APIKey: c.GetHeader(api.HeaderAPIKey), Address: c.ClientIP})
	}
	names := c.Request.Header.Values(api.HeaderAccount)
	switch {
	case err != nil || len(names) == 0:
		return who, err
	case len(names) > 1:
		return who, gateway.Refuse(gateway.Invalid, "%s is given %d times: give it once", api.HeaderAccount, len(names))
	default:
		return c.Gateway.ActFor(c.ctx, who, names[0])
	}
}

// baseURL returns where the caller reaches the gateway.
func (h *handlers) baseURL(c *gin.Context) string {
	if h.PublicURL != "" {
		return h.PublicURL
	}
	peer, _ := netip.ParseAddr(c.RemoteIP())
	proxied := slices.ContainsFunc(h.TrustedProxies, func(proxy netip.Prefix) bool { return proxy.Contains(peer.Unmap()) })
	if c.Request.TLS != nil || proxied && strings.EqualFold(c.GetHeader("X-Forwarded-Proto"), "https") {
		return "https://" + c.Request.Host
	}
	return "http://" + c.Request.Host
}

// answer writes value as JSON, unless there is an error to return.
func (c *call) answer(status int, value any, err error) error {
	if err != nil {
		return err
	}
	body, err := json.Marshal(value, api.Verbatim())
	if err != nil {
		return err
	}
	header := c.Writer.Header()
	header["Cache-Control"] = []string{"no-store"}
	header["X-Content-Type-Options"] = []string{"nosniff"}
	c.Data(status, "application/json; charset=utf-8", body)
	return nil
}

// ok answers 200 with what a gateway's method returned.
func (c *call) ok(value any, err error) error { return c.answer(http.StatusOK, value, err) }

// accepted answers 202 with what a gateway's method returned.
func (c *call) accepted(value any, err error) error { return c.answer(http.StatusAccepted, value, err) }

// empty answers 200 with no body, which is the only success that Billbee's PHP SDK takes from PUT and DELETE.
func (c *call) empty(err error) error {
	if err == nil {
		c.Status(http.StatusOK)
	}
	return err
}
