package egress

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/net/idna"
)

// The errors never quote the URL, which may hold a password or a token.
var (
	errNotAbsolute = errors.New("the URL must start with http:// or https:// and a host, as in https://shop.example/hook")
	errMalformed   = errors.New("the URL is malformed: check its host and port")
	errHost        = errors.New("the URL's host is neither a valid name nor an IP address")
	errPort        = errors.New("the URL's port must be a number from 1 to 65535")
)

// origin is a scheme, host and port. Requests to the same origin share connections.
type origin struct {
	secure bool
	// host is a name in lower-case ASCII, or an IP address in its usual spelling.
	host string
	port uint16
}

func (o origin) address() string {
	return net.JoinHostPort(o.host, strconv.Itoa(int(o.port)))
}

func (o origin) defaultPort() uint16 {
	if o.secure {
		return 443
	}
	return 80
}

// target is a URL, taken apart for sending.
type target struct {
	origin
	url *url.URL
	// authority is the host, with the port unless that is the default.
	authority string
	// resource is the path and the query, as the request line carries them.
	resource string
}

// URLMemo remembers the URL that was taken apart last. Its zero value is ready, and it may be used concurrently.
type URLMemo struct{ last atomic.Pointer[parsedURL] }

type parsedURL struct {
	raw string
	target
}

// parse calls parseTarget, unless raw is the URL that it parsed last. A nil memo remembers nothing.
func (m *URLMemo) parse(raw string) (target, error) {
	if m == nil {
		return parseTarget(raw)
	}
	if last := m.last.Load(); last != nil && last.raw == raw {
		return last.target, nil
	}
	t, err := parseTarget(raw)
	if err == nil {
		m.last.Store(&parsedURL{raw, t})
	}
	return t, err
}

// ParseURL reads an absolute http or https URL. The error is fit to show to the user.
func ParseURL(raw string) (*url.URL, error) {
	t, err := parseTarget(raw)
	return t.url, err
}

// Origin returns scheme://host[:port] in one spelling, which is safe to log.
// It is empty for a URL that ParseURL refuses.
func Origin(raw string) string {
	t, err := parseTarget(raw)
	if err != nil {
		return ""
	}
	return t.url.Scheme + "://" + t.authority
}

func parseTarget(raw string) (target, error) {
	raw = strings.TrimSpace(raw)
	scheme, rest, _ := strings.Cut(raw, "://")
	if !sameName(scheme, "http") && !sameName(scheme, "https") {
		return target{}, errNotAbsolute
	}
	rest, resource, err := escapeTyped(rest)
	if err != nil {
		return target{}, err
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil {
		return target{}, whyMalformed(rest)
	}
	t := target{url: u, resource: resource}
	if t.origin, err = originOf(u); err != nil {
		return target{}, err
	}
	t.authority = t.address()
	if t.port == t.defaultPort() {
		t.authority = t.authority[:strings.LastIndexByte(t.authority, ':')]
	}
	return t, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errPort
	}
	return uint16(port), nil
}

func originOf(u *url.URL) (o origin, err error) {
	o.secure = u.Scheme == "https"
	o.port = o.defaultPort()
	if text := u.Port(); text != "" {
		if o.port, err = parsePort(text); err != nil {
			return origin{}, err
		}
	}
	o.host, err = normalHost(u.Hostname())
	return o, err
}

func normalHost(host string) (string, error) {
	if host == "" {
		return "", errNotAbsolute
	}
	if strings.Contains(host, ":") {
		addr, err := netip.ParseAddr(host)
		if err != nil || addr.Zone() != "" {
			return "", errHost
		}
		return addr.String(), nil
	}
	// Only names with non-ASCII characters go through IDNA, since it
	// forbids the underscore, which names in private networks often have.
	if strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII }) {
		ascii, err := idna.Lookup.ToASCII(host)
		if err != nil {
			return "", whyNoHost(host)
		}
		host = ascii
	}
	host = strings.ToLower(host)
	if addr, ok := parseIPv4(strings.TrimSuffix(host, ".")); ok {
		return addr.String(), nil
	}
	if i := strings.IndexFunc(host, notInName); i >= 0 {
		return "", errInHost(host[i:])
	}
	const maxNameLength = 253
	if host == "" || len(host) > maxNameLength || host[0] == '.' || strings.Contains(host, "..") {
		return "", errHost
	}
	return host, nil
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '.' && r != '_'
}

// parseIPv4 reads every spelling that browsers and C resolvers take for an
// address: one to four numbers, each decimal, octal or hex, of which the last
// fills the bytes that are left. So 127.1 and 0x7f000001 are 127.0.0.1.
func parseIPv4(host string) (netip.Addr, bool) {
	if host == "" || host[0] < '0' || host[0] > '9' {
		return netip.Addr{}, false
	}
	var ip [4]byte
	for i := range ip {
		part, rest, more := strings.Cut(host, ".")
		size := len(ip) - i
		if more {
			size = 1
		}
		base := 10
		if digits, ok := strings.CutPrefix(part, "0x"); ok {
			part, base = "0"+digits, 16
		} else if strings.HasPrefix(part, "0") {
			base = 8
		}
		n, err := strconv.ParseUint(part, base, 8*size)
		if err != nil {
			break
		}
		for j := i + size - 1; j >= i; j-- {
			ip[j], n = byte(n&0xff), n>>8
		}
		if !more {
			return netip.AddrFrom4(ip), true
		}
		host = rest
	}
	return netip.Addr{}, false
}
