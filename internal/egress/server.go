package egress

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// loginEscaper encodes the characters that escape leaves alone, and that would end a URL's login.
var loginEscaper = strings.NewReplacer("/", "%2F", "?", "%3F", "@", "%40")

// ParseServer reads scheme://user:pass@host:port, the URL of a server that the operator has chosen, such as a proxy or a mail server.
// defaultPorts has the schemes that are allowed. The result always has a port, and an error never quotes the URL, which may hold a password.
//
// Such a URL has no path, so everything before its last @ is the login, and a password may be typed as it is.
func ParseServer(raw string, defaultPorts map[string]string) (*url.URL, error) {
	scheme, address, _ := strings.Cut(strings.TrimSpace(raw), "://")
	defaultPort := defaultPorts[strings.ToLower(scheme)]
	if defaultPort == "" {
		return nil, fmt.Errorf("the URL must start with one of %s://", strings.Join(slices.Sorted(maps.Keys(defaultPorts)), "://, "))
	}
	if at := strings.LastIndexByte(address, '@'); at >= 0 {
		address = loginEscaper.Replace(escape(address[:at])) + address[at:]
	}
	address = strings.TrimRight(address, "/")
	if strings.ContainsAny(address, "/?#") {
		return nil, errors.New("the URL must end after its host and port: it takes no path and no options")
	}
	u, err := url.Parse(scheme + "://" + address)
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("the URL's host or port is malformed: write %s://user:pass@host:port", scheme)
	}
	port := cmp.Or(u.Port(), defaultPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return nil, errPort
	}
	u.Host = net.JoinHostPort(u.Hostname(), port)
	return u, nil
}
