package alerts

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/waggle/waggle/internal/egress"
)

// mailServer is the server of --smtp-url.
type mailServer struct {
	url *url.URL
	// helo is the name by which this machine greets it.
	helo string
}

func parseMailServer(raw string) (*url.URL, error) {
	ports := map[string]string{"smtp": "25", "smtps": "465"}
	if strings.Contains(raw, "@") {
		ports["smtp"] = "587"
	}
	server, err := egress.ParseServer(raw, ports)
	if err != nil {
		return nil, err
	}
	if password, _ := server.User.Password(); server.User != nil && password == "" {
		return nil, errors.New("the URL has a user but no password: give both, or neither for a server that needs no login")
	}
	return server, nil
}

// heloName returns this machine's name. Many servers refuse one without a domain, so a short name gets the sender's.
func heloName(sender string) string {
	name, err := os.Hostname()
	domain := sender[strings.LastIndexByte(sender, '@')+1:]
	switch {
	case err != nil:
		return domain
	case strings.Contains(name, "."):
		return name
	default:
		return name + "." + domain
	}
}

// connect returns a session that is ready for a mail. Its connection is closed when ctx ends.
func (s mailServer) connect(ctx context.Context) (*smtp.Client, error) {
	var options []mail.Option
	if s.url.User != nil {
		password, _ := s.url.User.Password()
		// A login is always inside TLS, so PLAIN and LOGIN are safe and preferred. Many servers
		// offer CRAM-MD5 or NTLM and then refuse them, because they store only hashes of passwords.
		options = append(options,
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(s.url.User.Username()),
			mail.WithPassword(password))
	}
	switch {
	case s.url.Scheme == "smtps":
		return s.open(ctx, append(options, mail.WithSSL())...)
	case s.url.User != nil:
		return s.open(ctx, append(options, mail.WithTLSPolicy(mail.TLSMandatory))...)
	}
	// A relay that takes no password need not offer TLS, so insisting on a valid certificate, or on TLS
	// that works, would stop no attacker. It would stop a default Postfix, whose certificate is self-signed.
	unverified := &tls.Config{ServerName: s.url.Hostname(), InsecureSkipVerify: true} //nolint:gosec // See above.
	session, err := s.open(ctx, mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(unverified))
	if err != nil && ctx.Err() == nil {
		return s.open(ctx, mail.WithTLSPolicy(mail.NoTLS))
	}
	return session, err
}

func (s mailServer) open(ctx context.Context, options ...mail.Option) (*smtp.Client, error) {
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if s.url.Scheme == "smtps" {
			return tls.Client(conn, &tls.Config{ServerName: s.url.Hostname()}), nil
		}
		return conn, nil
	}
	port, _ := strconv.Atoi(s.url.Port()) // ParseServer has checked it.
	// Send limits the whole conversation to sendTimeout, so the library's own timeout is set high enough never to fire first.
	options = append(options, mail.WithPort(port), mail.WithHELO(s.helo), mail.WithTimeout(2*sendTimeout), mail.WithDialContextFunc(dial))
	client, err := mail.NewClient(s.url.Hostname(), options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// explain rewords the errors that a wrong --smtp-url causes.
func (s mailServer) explain(err error) error {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case errors.Is(err, net.ErrClosed) && s.url.Scheme == "smtp":
		return fmt.Errorf("timeout: no answer from %s within %s; a port that starts with TLS, such as 465, needs smtps://", s.url.Host, sendTimeout)
	case errors.Is(err, net.ErrClosed):
		return fmt.Errorf("timeout: no answer from %s within %s", s.url.Host, sendTimeout)
	case notTLS && s.url.Scheme == "smtps":
		return fmt.Errorf("%s does not start with TLS: a port with STARTTLS, such as 587 or 25, needs smtp://", s.url.Host)
	case errors.Is(err, mail.ErrNoSupportedAuthDiscovered):
		return fmt.Errorf("%s offers no login by password, and waggle cannot use OAuth: use a server or a port that needs no login", s.url.Host)
	default:
		return err
	}
}
