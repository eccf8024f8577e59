package egress

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Header is one line of a request's head.
type Header struct{ Name, Value string }

// Sendable reports whether name is a valid field name that does not belong to
// the connection or to the framing of the request.
func Sendable(name string) bool {
	return httpguts.ValidHeaderFieldName(name) && !slices.ContainsFunc([]string{
		"Host", "Content-Length", "Transfer-Encoding", "Content-Encoding", "Accept-Encoding", "TE", "Trailer",
		"Connection", "Keep-Alive", "Proxy-Connection", "Expect", "Upgrade", "HTTP2-Settings",
	}, func(own string) bool { return sameName(own, name) })
}

// ValidValue reports whether a header can carry value: it has no control
// character but the tab.
func ValidValue(value string) bool {
	return httpguts.ValidHeaderFieldValue(value)
}

func sameName(a, b string) bool {
	return len(a) == len(b) && strings.EqualFold(a, b)
}

// prepare finds the call's target, and refuses what could break out of its line.
func (c *call) prepare() (err error) {
	if !httpguts.ValidHeaderFieldName(c.Method) {
		return errors.New("the method is not valid in HTTP")
	}
	for _, h := range c.Headers {
		if !ValidValue(h.Value) && Sendable(h.Name) {
			return fmt.Errorf("the value of the header %.60s holds a control character", h.Name)
		}
	}
	c.target, err = parseTarget(c.URL)
	return err
}

func (c *call) appendHead(dst []byte, userAgent string) []byte {
	dst = append(append(dst, c.Method...), ' ')
	dst = append(c.appendResource(dst), " HTTP/1.1\r\n"...)
	dst = appendHeader(dst, "Host", c.authority)
	if userAgent != "" && !c.has("User-Agent") {
		dst = appendHeader(dst, "User-Agent", userAgent)
	}
	if user := c.url.User; user != nil && !c.has("Authorization") {
		password, _ := user.Password()
		dst = appendHeader(dst, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if len(c.Body) > 0 || c.Method != http.MethodGet && c.Method != http.MethodHead {
		dst = appendHeader(dst, "Content-Length", strconv.Itoa(len(c.Body)))
	}
	for _, h := range c.Headers {
		if Sendable(h.Name) {
			dst = appendHeader(dst, h.Name, h.Value)
		}
	}
	return append(dst, "\r\n"...)
}

func (c *call) has(name string) bool {
	return slices.ContainsFunc(c.Headers, func(h Header) bool { return sameName(h.Name, name) })
}

// appendResource escapes only what a request line cannot carry: receivers sign
// and route by the exact spelling of their path and query.
func (t target) appendResource(dst []byte) []byte {
	if !strings.HasPrefix(t.resource, "/") {
		dst = append(dst, '/')
	}
	for _, b := range []byte(t.resource) {
		if b <= ' ' || b > '~' {
			dst = fmt.Appendf(dst, "%%%02X", b)
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

func appendHeader(dst []byte, name, value string) []byte {
	return append(append(append(append(dst, name...), ": "...), value...), "\r\n"...)
}
