package handlers

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
)

// prefix is the path of --public-url, such as /waggle. It is empty for a gateway that has a host to itself.
type prefix struct {
	// inLinks is the prefix as a URL spells it, and inPaths as normalPath does.
	inLinks, inPaths string
	// own holds the first segment of every route's path, such as "api" and "console".
	own []string
}

func newPrefix(publicURL string) (prefix, error) {
	u, err := url.Parse(publicURL)
	if err != nil {
		return prefix{}, err
	}
	return prefix{inLinks: u.EscapedPath(), inPaths: strings.ToLower(u.Path)}, nil
}

func (p *prefix) learn(routes gin.RoutesInfo) {
	for _, route := range routes {
		if segment := firstSegment(route.Path); segment != "" && !slices.Contains(p.own, segment) {
			p.own = append(p.own, segment)
		}
	}
}

// strip takes the prefix from a path that still has it, since some proxies remove it and others pass it on.
func (p *prefix) strip(path string) string {
	rest, found := strings.CutPrefix(path, p.inPaths)
	if p.inPaths == "" || !found || rest != "" && rest[0] != '/' {
		return path
	}
	// The prefix may equal a route's own first segment. With the prefix /api, a proxy has already removed it from /api/v1/events, but not from
	// /api/api/v1/events.
	if slices.Contains(p.own, firstSegment(path)) && !slices.Contains(p.own, firstSegment(rest)) {
		return path
	}
	return "/" + strings.TrimPrefix(rest, "/")
}

func firstSegment(path string) string {
	segment, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return segment
}
