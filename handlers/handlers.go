// Package handlers serves waggle's HTTP API: it reads requests, has the gateway do
// what they ask, and writes the answers. routes.go has the whole API on one page.
package handlers

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/handlers/internal/openapi"
	"github.com/waggle/waggle/internal/gateway"
	"github.com/waggle/waggle/internal/metrics"
	"github.com/waggle/waggle/models"
)

// Config holds the handlers' dependencies and settings.
type Config struct {
	Gateway *gateway.Gateway
	Auth    *auth.Authenticator
	Metrics *metrics.Metrics
	Log     *slog.Logger
	// PublicURL, if set, is where users reach the gateway. It has no trailing slash.
	PublicURL string
	// TrustedProxies may say who the client is and whether it used HTTPS.
	TrustedProxies []netip.Prefix
}

type handlers struct {
	Config
	bodies   bodies
	requests requestIDs
	prefix   prefix
}

// New returns the handler of all that a node serves.
func New(config Config) (http.Handler, error) {
	prefix, err := newPrefix(config.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("--public-url: %w", err)
	}
	h := &handlers{Config: config, bodies: newBodies(), requests: newRequestIDs(), prefix: prefix}
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.RedirectTrailingSlash, engine.HandleMethodNotAllowed = false, true
	engine.UseRawPath = true
	// X-Real-IP is left out: a proxy that does not set it would pass on the client's own.
	engine.RemoteIPHeaders = []string{headerForwardedFor}
	proxies := make([]string, len(config.TrustedProxies))
	for i, proxy := range config.TrustedProxies {
		proxies[i] = proxy.String()
	}
	if err := engine.SetTrustedProxies(proxies); err != nil {
		return nil, fmt.Errorf("--trusted-proxies: %w", err)
	}

	engine.Use(dropForwardedPorts, h.observe)
	for _, route := range Routes() {
		engine.Handle(route.Method, route.Path, h.serve(route))
	}
	description := gin.WrapH(openapi.Handler(prefix.inLinks))
	engine.GET("/openapi.json", description)
	engine.GET("/docs", func(c *gin.Context) { c.Redirect(http.StatusMovedPermanently, prefix.inLinks+"/docs/") })
	engine.GET("/docs/*file", description)
	noPage, err := h.mountConsole(engine)
	if err != nil {
		return nil, err
	}
	engine.NoRoute(noPage, h.serve(Route{Public: true, handle: noRoute}))
	engine.NoMethod(noPage, h.serve(Route{Public: true, handle: noMethod}))
	h.prefix.learn(engine.Routes())

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = normalPath(r.URL.Path, &h.prefix)
		r.URL.RawPath = pathWithEscapedSlashes(r.URL.RawPath, &h.prefix)
		engine.ServeHTTP(w, r)
	}), nil
}

// normalPath prepares a path for routing, so that letter case, doubled slashes, the prefix and a trailing slash make no difference. Every name
// and id that a path can hold ignores case too. Dot segments are not resolved, so that an id such as ".." cannot redirect a DELETE to the
// parent resource.
func normalPath(path string, prefix *prefix) string {
	path = strings.ToLower(path)
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	path = prefix.strip(path)
	// These paths keep their trailing slash, because their pages have relative links.
	if path == "/" || path == "/docs/" || strings.HasPrefix(path, "/console/") {
		return path
	}
	return strings.TrimSuffix(path, "/")
}

// pathWithEscapedSlashes is normalPath for a path that has an escaped slash, which stays
// inside its name. For any other it returns "", and Gin then routes by the decoded path.
func pathWithEscapedSlashes(raw string, prefix *prefix) string {
	raw = strings.ToLower(raw)
	if !strings.Contains(raw, "%2f") {
		return ""
	}
	decoded, _ := url.PathUnescape(strings.ReplaceAll(raw, "%2f", "%252f")) // net/http has refused a path with a bad escape.
	return normalPath(decoded, prefix)
}

func (h *handlers) serve(route Route) gin.HandlerFunc {
	return func(c *gin.Context) {
		call := &call{Context: c, handlers: h, ctx: c.Request.Context()}
		defer call.releaseBody()
		defer call.noteCaller()
		var err error
		if !route.Public {
			if call.who, err = call.authenticate(route); err == nil {
				call.ctx = models.ForAccount(call.ctx, call.who.AccountID)
				err = call.authorize(route)
			}
		}
		if err == nil {
			err = route.handle(call)
		}
		if err != nil {
			call.refuse(err)
		}
	}
}

func noRoute(c *call) error {
	if strings.HasPrefix(c.Request.URL.Path, api.Prefix+"/") {
		return gateway.Refuse(gateway.NotFound, "there is no such route: of Billbee's API, waggle serves only the webhook API, at %s/webhooks; /docs/ lists all routes", api.Prefix)
	}
	return gateway.Refuse(gateway.NotFound, "there is no such route: the API is under %s, its description at /docs/, and the console at /console/", api.Prefix)
}

func noMethod(c *call) error {
	message := fmt.Sprintf("this route does not take %.20s: use %s", c.Request.Method, c.Writer.Header().Get("Allow"))
	return c.answer(http.StatusMethodNotAllowed, api.Error{Message: message}, nil)
}
