package egress

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"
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

// prepare parses the URL, and refuses a method or a header that could add lines to the request.
func (c *call) prepare() (err error) {
	if !httpguts.ValidHeaderFieldName(c.Method) {
		return errors.New("the method is not valid in HTTP")
	}
	for _, h := range c.Headers {
		if !ValidValue(h.Value) && Sendable(h.Name) {
			return fmt.Errorf("the value of the header %.60s holds a control character", h.Name)
		}
	}
	c.target, err = c.Memo.parse(c.URL)
	return err
}

func (c *call) appendHead(dst []byte) []byte {
	request := fasthttp.AcquireRequest()
	defer fasthttp.ReleaseRequest(request)
	head := &request.Header
	// These two keep every header's name, place and value as they are given.
	head.DisableNormalizing()
	head.DisableSpecialHeader()

	head.SetMethod(c.Method)
	head.SetRequestURI(c.resource)
	head.Add("Host", c.authority)
	if c.userAgent != "" && !c.has("User-Agent") {
		head.Add("User-Agent", c.userAgent)
	}
	// Some firewalls block a request without Accept as coming from a bot.
	if !c.has("Accept") {
		head.Add("Accept", "*/*")
	}
	// Without this header a server may compress its answer, which is stored and shown as it comes.
	head.Add("Accept-Encoding", "identity")
	if c.url.User != nil && !c.has("Authorization") {
		head.Add("Authorization", basicAuth(c.url.User))
	}
	if len(c.Body) > 0 || c.Method != http.MethodGet && c.Method != http.MethodHead {
		head.Add("Content-Length", strconv.Itoa(len(c.Body)))
	}
	for _, h := range c.Headers {
		if Sendable(h.Name) {
			head.Add(h.Name, h.Value)
		}
	}
	return head.AppendBytes(dst)
}

func basicAuth(user *url.Userinfo) string {
	password, _ := user.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
}

func (c *call) has(name string) bool {
	return slices.ContainsFunc(c.Headers, func(h Header) bool { return sameName(h.Name, name) })
}
