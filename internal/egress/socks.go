package egress

import (
	"errors"
	"fmt"
	"net"
	"strings"

	"golang.org/x/net/proxy"
)

// socksVersion is the first byte of a SOCKS5 proxy's answers.
const socksVersion = 5

var errNotSOCKS = errors.New("it did not answer as a SOCKS5 proxy does" + checkSchemeAndPort)

// socksSocket gives the SOCKS library a connection that is open already, and notes whether the other end speaks SOCKS5.
type socksSocket struct {
	net.Conn
	answered, speaksSOCKS bool
}

func (s *socksSocket) Dial(_, _ string) (net.Conn, error) { return s, nil }

func (s *socksSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 && !s.answered {
		s.answered = true
		s.speaksSOCKS = p[0] == socksVersion
	}
	return n, err
}

// connectBySOCKS opens a tunnel through a SOCKS5 proxy. The library's errors have no types, so they are told apart by their texts.
func (p *ProxyServer) connectBySOCKS(socket net.Conn, address string) error {
	watched := &socksSocket{Conn: socket}
	dialer, err := proxy.FromURL(p.url, watched)
	if err != nil {
		return err
	}
	if _, err = dialer.Dial("tcp", address); err == nil {
		return nil
	}
	err = withoutAddresses(err)
	reply, isReply := strings.CutPrefix(err.Error(), "unknown error ")
	switch {
	case !watched.speaksSOCKS:
		return errNotSOCKS
	case isReply:
		return fmt.Errorf("it answered %q", reply)
	case strings.Contains(err.Error(), "authentication"):
		return errors.New("authentication failed" + checkLogin)
	default:
		return err
	}
}
