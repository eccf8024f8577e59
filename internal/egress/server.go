package egress

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
)

// ParseServer reads scheme://user:pass@host:port, the URL of a server that the operator has chosen, such as a proxy or a mail server.
// defaultPorts has the schemes that are allowed. The result always has a port, and an error never quotes the URL, which may hold a password.
func ParseServer(raw string, defaultPorts map[string]string) (*url.URL, error) {
	scheme, address, _ := strings.Cut(strings.TrimSpace(raw), "://")
	defaultPort := defaultPorts[strings.ToLower(scheme)]
	if defaultPort == "" {
		return nil, fmt.Errorf("the URL must start with one of %s://", strings.Join(slices.Sorted(maps.Keys(defaultPorts)), "://, "))
	}
	login, host, tail := split(address)
	if strings.Contains(tail, "@") {
		return nil, fmt.Errorf("the URL takes no path and no options: if the %c is part of its password, write it as %%%02X", tail[0], tail[0])
	}
	if strings.Trim(tail, "/") != "" {
		return nil, errors.New("the URL must end after its host and port: it takes no path and no options")
	}
	u, err := url.Parse(scheme + "://" + escape(login) + host)
	if err != nil || u.Hostname() == "" {
		return nil, fmt.Errorf("the URL's host or port is malformed: write %s://user:pass@host:port", scheme)
	}
	port := cmp.Or(u.Port(), defaultPort)
	if _, err := parsePort(port); err != nil {
		return nil, err
	}
	u.Host = net.JoinHostPort(u.Hostname(), port)
	return u, nil
}
