package handlers

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

const headerRequestID = "X-Request-Id"

// requestIDs makes ids that are unique across nodes and restarts, and cost little.
type requestIDs struct {
	prefix string
	count  *atomic.Uint64
}

func newRequestIDs() requestIDs {
	return requestIDs{prefix: strings.ToLower(rand.Text()[:10]) + "-", count: new(atomic.Uint64)}
}

func (r requestIDs) next() string { return r.prefix + strconv.FormatUint(r.count.Add(1), 10) }

// callersID matches the ids that proxies and tracing libraries make. Any other is replaced, so that it cannot clutter the log.
var callersID = regexp.MustCompile(`^[!-~]{1,200}$`)

// of returns the id that a request came with, or a new one.
func (r requestIDs) of(request *http.Request) string {
	if given := request.Header.Get(headerRequestID); given != "" && callersID.MatchString(given) {
		return given
	}
	return r.next()
}

// callerKey is where a request's context has its *auth.Principal, which is empty until the credentials are accepted.
const callerKey = "caller"

// noteCaller stores the caller in the request's context, so that observe
// can log it. It skips that work for a request that will not be logged.
func (c *call) noteCaller() {
	// If nothing is written yet, the handler may have panicked, which is always logged.
	if !c.Writer.Written() || c.Log.Enabled(c.ctx, levelOf(c.Context, c.FullPath(), c.Writer.Status())) {
		c.Set(callerKey, &c.who)
	}
}

// callerAttrs names the account that a request was for, and the holder of its key.
func callerAttrs(c *gin.Context) []slog.Attr {
	stored, _ := c.Get(callerKey)
	who, _ := stored.(*auth.Principal)
	if who == nil || who.Account == "" {
		return nil
	}
	attrs := []slog.Attr{slog.String("account", who.Account), slog.String("holder", who.Actor.Holder)}
	if who.Actor.KeyAccount != who.Account {
		attrs = append(attrs, slog.String("key_account", who.Actor.KeyAccount))
	}
	return attrs
}

// observe gives a request its id, counts it and logs it. The log has the route's
// pattern and never the path, query, headers or message, which may hold secrets.
func (h *handlers) observe(c *gin.Context) {
	started := time.Now()
	id := h.requests.of(c.Request)
	c.Writer.Header()[headerRequestID] = []string{id}
	defer func() {
		if cause := recover(); cause != nil {
			_ = c.Error(fmt.Errorf("panic: %v\n%s", cause, debug.Stack())) // It returns its argument.
			c.AbortWithStatusJSON(http.StatusInternalServerError, api.Error{Message: "waggle has a fault; its log has the details under the request id " + id})
		}
		route, status, took := cmp.Or(c.FullPath(), "unknown"), c.Writer.Status(), time.Since(started)
		h.Metrics.Request(route, status, took)

		ctx, level := c.Request.Context(), levelOf(c, route, status)
		if !h.Log.Enabled(ctx, level) {
			return
		}
		attrs := []slog.Attr{
			slog.String("request_id", id), slog.String("method", c.Request.Method), slog.String("route", route),
			slog.Int("status", status), slog.Duration("took", took), slog.String("client", c.ClientIP()),
		}
		attrs = append(attrs, callerAttrs(c)...)
		if last := c.Errors.Last(); last != nil {
			attrs = append(attrs, slog.String("error", last.Error()))
		}
		h.Log.LogAttrs(ctx, level, "request", attrs...)
	}()
	c.Next()
}

// levelOf returns the level at which a request is logged. The default level shows refusals
// and changes, but not reads, publishes or sends.
func levelOf(c *gin.Context, route string, status int) slog.Level {
	switch {
	case len(c.Errors) > 0:
		return slog.LevelError
	case status >= http.StatusBadRequest:
		return slog.LevelInfo
	case c.Request.Method == http.MethodGet, route == api.Prefix+"/events", route == api.Prefix+"/sends", strings.HasPrefix(route, gateway.RelayPath):
		return slog.LevelDebug
	default:
		return slog.LevelInfo
	}
}
