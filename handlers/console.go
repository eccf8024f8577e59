package handlers

import (
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/waggle/waggle/handlers/internal/console"
	"github.com/waggle/waggle/internal/gateway"
)

// ConsoleRoutes lists the console's routes with their scopes, as Routes does for the API.
func ConsoleRoutes() []Route {
	var routes []Route
	for _, route := range console.Routes() {
		routes = append(routes, Route{Method: route.Method, Path: route.Path, Scopes: route.Scopes})
	}
	return routes
}

// mountConsole adds the console's routes. It returns a handler for requests that
// match no route, which takes those that are meant for the console.
func (h *handlers) mountConsole(engine *gin.Engine) (gin.HandlerFunc, error) {
	pages, err := console.New(h.Gateway, h.Auth, h.prefix.inLinks)
	if err != nil {
		return nil, err
	}
	serve := func(route console.Route) gin.HandlerFunc {
		// The console has its own sessions and its own way to show a refusal.
		return h.serve(Route{Public: true, handle: func(c *call) error {
			c.who = pages.Serve(route, c.Context, consoleCall{c})
			return nil
		}})
	}
	for _, route := range console.Routes() {
		engine.Handle(route.Method, route.Path, serve(route))
		if route.Method == http.MethodGet {
			engine.HEAD(route.Path, serve(route))
		}
	}
	for _, path := range []string{"/", console.Path} {
		engine.GET(path, func(c *gin.Context) { c.Redirect(http.StatusFound, h.prefix.inLinks+console.Path+"/") })
	}
	missing := serve(console.Missing())
	return func(c *gin.Context) {
		if strings.HasPrefix(c.Request.URL.Path, console.Path+"/") {
			missing(c)
			c.Abort()
		}
	}, nil
}

// consoleCall implements console.Call.
type consoleCall struct{ call *call }

func (c consoleCall) BaseURL() string                   { return c.call.baseURL(c.call.Context) }
func (c consoleCall) Body(limit int64) ([]byte, error)  { return c.call.body(limit) }
func (c consoleCall) Status(refusal *gateway.Error) int { return c.call.prepare(refusal) }
