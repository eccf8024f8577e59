package alerts

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/waggle/waggle/api"
)

type mailChannel struct {
	server *url.URL
	from   string
	to     []string
}

// NewMail returns the channel that mails alerts through smtp:// (STARTTLS) or smtps://.
// Its errors never quote the URL, which holds a password.
func NewMail(smtpURL, from string, to []string) (Channel, error) {
	u, err := url.Parse(smtpURL)
	if err != nil || u.Hostname() == "" || u.Scheme != "smtp" && u.Scheme != "smtps" {
		return nil, errors.New("--smtp-url must be smtp://user:pass@host:port or smtps://…, with characters such as / # ? % in the password percent-encoded")
	}
	if from == "" || len(to) == 0 {
		return nil, errors.New("--smtp-url needs --alert-from and --alert-to")
	}
	c := mailChannel{server: u, from: from, to: to}
	if _, err := mail.NewClient(u.Hostname(), c.options()...); err != nil {
		return nil, fmt.Errorf("--smtp-url: %w", err)
	}
	_, err = c.compose(api.Alert{})
	return c, err
}

func (c mailChannel) options() []mail.Option {
	// Send limits the whole conversation to sendTimeout, so the library's own timeout is set high enough never to fire first.
	options := []mail.Option{mail.WithTimeout(2 * sendTimeout)}
	port := mail.DefaultPortTLS
	switch {
	case c.server.Scheme == "smtps":
		options = append(options, mail.WithSSL())
		port = mail.DefaultPortSSL
	case c.server.User == nil:
		// A relay that takes no password need not offer TLS, so a check of its certificate would
		// stop no attacker. It would stop a default Postfix, whose certificate is self-signed.
		unverified := &tls.Config{ServerName: c.server.Hostname(), InsecureSkipVerify: true} //nolint:gosec // See above.
		options = append(options, mail.WithTLSPolicy(mail.TLSOpportunistic), mail.WithTLSConfig(unverified))
		port = mail.DefaultPort
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if given, err := strconv.Atoi(c.server.Port()); err == nil {
		port = given
	}
	if c.server.User != nil {
		password, _ := c.server.User.Password()
		// A login is always inside TLS, so PLAIN and LOGIN are safe and preferred. Many servers
		// offer CRAM-MD5 or NTLM and then refuse them, because they store only hashes of passwords.
		options = append(options,
			mail.WithOpportunisticSMTPAuth(mail.SMTPAuthPlain, mail.SMTPAuthLogin),
			mail.WithUsername(c.server.User.Username()),
			mail.WithPassword(password))
	}
	return append(options, mail.WithPort(port))
}

func (mailChannel) Name() string { return "mail" }

func (c mailChannel) Send(ctx context.Context, alert api.Alert, reached []string) ([]string, error) {
	message, err := c.compose(alert)
	if err != nil {
		return reached, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	session, err := c.connect(ctx)
	if err == nil {
		reached, err = transmit(session, message, reached)
		_ = session.Quit() // The server has already taken the mail, so a failed QUIT does not matter.
	}
	if errors.Is(err, net.ErrClosed) {
		return reached, fmt.Errorf("timeout: no answer from %s within %s", c.server.Host, sendTimeout)
	}
	return reached, err
}

// connect returns a session that is ready for a mail. Its connection is closed when ctx ends.
func (c mailChannel) connect(ctx context.Context) (*smtp.Client, error) {
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if c.server.Scheme == "smtps" {
			return tls.Client(conn, &tls.Config{ServerName: c.server.Hostname()}), nil
		}
		return conn, nil
	}
	options := append(c.options(), mail.WithDialContextFunc(dial))
	client, err := mail.NewClient(c.server.Hostname(), options...)
	if err != nil {
		return nil, err
	}
	return client.DialToSMTPClientWithContext(ctx)
}

// transmit sends the message to the recipients that are not reached yet, and
// adds those that took it. The library's own Send gives up on all of them when one is refused.
func transmit(session *smtp.Client, message *mail.Msg, reached []string) ([]string, error) {
	sender, err := message.GetSender(false)
	if err != nil {
		return reached, err
	}
	recipients, err := message.GetRecipients()
	if err != nil {
		return reached, err
	}
	if err := session.Mail(sender); err != nil {
		return reached, fmt.Errorf("the sender %s was not accepted: %w", sender, err)
	}
	var accepted []string
	var refusals []error
	for _, recipient := range recipients {
		if slices.Contains(reached, recipient) {
			continue
		}
		if err := session.Rcpt(recipient); err != nil {
			refusals = append(refusals, fmt.Errorf("the recipient %s was not accepted: %w", recipient, err))
		} else {
			accepted = append(accepted, recipient)
		}
	}
	if len(accepted) > 0 {
		if err := writeData(session, message); err != nil {
			return reached, fmt.Errorf("the mail was not accepted: %w", err)
		}
	}
	return slices.Concat(reached, accepted), errors.Join(refusals...)
}

func writeData(session *smtp.Client, message *mail.Msg) error {
	data, err := session.Data()
	if err != nil {
		return err
	}
	if _, err := message.WriteTo(data); err != nil {
		return err
	}
	return data.Close()
}

func (c mailChannel) compose(alert api.Alert) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(c.from); err != nil {
		return nil, fmt.Errorf("--alert-from: %w", err)
	}
	if err := message.To(c.to...); err != nil {
		return nil, fmt.Errorf("--alert-to: %w", err)
	}
	name := excerpt(alert.Description, maxNameLength)
	subject := fmt.Sprintf("[waggle] %s %s %s", alert.Kind, alert.URL, name)
	message.Subject(strings.TrimSpace(subject))
	// This keeps out-of-office replies away (RFC 3834).
	message.SetGenHeader("Auto-Submitted", "auto-generated")

	var body strings.Builder
	body.WriteString(alert.Message + "\n\n")
	for _, field := range []struct{ label, value string }{
		{"Kind:", string(alert.Kind)},
		{"Account:", alert.Account},
		{"Webhook:", alert.WebhookID},
		{"Description:", name},
		{"Origin:", alert.URL},
		{"Count:", strconv.FormatInt(alert.Count, 10)},
		{"Since:", alert.CreatedAt.Format(time.RFC3339)},
	} {
		if field.value != "" {
			fmt.Fprintf(&body, "%-13s%s\n", field.label, field.value)
		}
	}
	message.SetBodyString(mail.TypeTextPlain, body.String())
	return message, nil
}
