package handlers

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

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

func (c *call) authenticate(route Route) (auth.Principal, error) {
	who, err := c.checkCredentials()
	if err != nil {
		return who, err
	}
	who = who.From(api.ViaAPI, c.ClientIP())
	account, given, err := c.singleHeader(api.HeaderAccount)
	if err != nil || !given {
		return who, err
	}
	if route.Publishes {
		return c.Gateway.PublishFor(c.ctx, who, account)
	}
	return c.Gateway.ActFor(c.ctx, who, account)
}

// authorize refuses a caller whose scopes do not cover the route.
func (c *call) authorize(route Route) error {
	switch {
	case route.Publishes && c.who.Scopes.Allow(auth.PublishAny):
		return nil
	case route.Instead != 0 && c.who.Scopes.Allow(route.Instead):
		return nil
	case route.Method == http.MethodGet:
		return gateway.RequireToRead(c.who, route.Scopes)
	default:
		return gateway.Require(c.who, route.Scopes)
	}
}

func (c *call) checkCredentials() (auth.Principal, error) {
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return c.Auth.Bearer(c.ctx, strings.TrimSpace(token))
	}
	username, password, given := c.Request.BasicAuth()
	if !given {
		return auth.Principal{}, auth.ErrDenied
	}
	key := c.GetHeader(api.HeaderAPIKey)
	who, err := c.Auth.Basic(c.ctx, auth.Credentials{Username: username, Password: password, APIKey: key, Address: c.ClientIP})
	if errors.Is(err, auth.ErrDenied) && !utf8.ValidString(username+":"+password+":"+key) {
		err = gateway.Refuse(gateway.Unauthorized, "the username, the password or the key is not UTF-8. Some libraries send them as Latin-1: "+
			"with Python's requests, give auth=(username.encode(), password.encode())")
	}
	return who, err
}

// singleHeader returns a header that may be left out, but must otherwise have exactly one value.
func (c *call) singleHeader(name string) (value string, given bool, err error) {
	values := c.Request.Header.Values(name)
	switch {
	case len(values) == 0:
		return "", false, nil
	case len(values) > 1:
		return "", true, gateway.Refuse(gateway.Invalid, "the header %s is given %d times: give it once", name, len(values))
	case values[0] == "":
		return "", true, gateway.Refuse(gateway.Invalid, "the header %s is empty: give it a value, or leave it out", name)
	case !utf8.ValidString(values[0]):
		return "", true, gateway.Refuse(gateway.Invalid, "the header %s is not UTF-8: some libraries send Latin-1 unless they are given bytes", name)
	default:
		return values[0], true, nil
	}
}

// idempotencyKey returns the value of the Idempotency-Key header, which may stand in quotes, or "" if there is none.
func (c *call) idempotencyKey() (string, error) {
	key, _, err := c.singleHeader(api.HeaderIdempotencyKey)
	if unquoted := strings.Trim(key, `"`); unquoted != "" && key == `"`+unquoted+`"` {
		key = unquoted
	}
	return key, err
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
