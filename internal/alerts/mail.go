package alerts

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
)

type mailChannel struct {
	host    string
	options []mail.Option
	from    string
	to      []string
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
	c := mailChannel{host: u.Hostname(), from: from, to: to, options: mailOptions(u)}
	if _, err := mail.NewClient(c.host, c.options...); err != nil {
		return nil, fmt.Errorf("--smtp-url: %w", err)
	}
	_, err = c.compose(api.Alert{})
	return c, err
}

func mailOptions(u *url.URL) []mail.Option {
	options := []mail.Option{mail.WithTimeout(sendTimeout)}
	port := mail.DefaultPortTLS
	switch {
	case u.Scheme == "smtps":
		options, port = append(options, mail.WithSSL()), mail.DefaultPortSSL
	case u.User == nil:
		// A relay that takes no password need not offer TLS.
		options, port = append(options, mail.WithTLSPolicy(mail.TLSOpportunistic)), mail.DefaultPort
	default:
		options = append(options, mail.WithTLSPolicy(mail.TLSMandatory))
	}
	if given, err := strconv.Atoi(u.Port()); err == nil {
		port = given
	}
	if u.User != nil {
		password, _ := u.User.Password()
		options = append(options, mail.WithSMTPAuth(mail.SMTPAuthAutoDiscover), mail.WithUsername(u.User.Username()), mail.WithPassword(password))
	}
	return append(options, mail.WithPort(port))
}

func (mailChannel) Name() string { return "mail" }

func (c mailChannel) Send(ctx context.Context, alert api.Alert) error {
	message, err := c.compose(alert)
	if err != nil {
		return err
	}
	client, err := mail.NewClient(c.host, c.options...)
	if err != nil {
		return err
	}
	return client.DialAndSendWithContext(ctx, message)
}

func (c mailChannel) compose(alert api.Alert) (*mail.Msg, error) {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	if err := message.From(c.from); err != nil {
		return nil, fmt.Errorf("--alert-from: %w", err)
	}
	if err := message.To(c.to...); err != nil {
		return nil, fmt.Errorf("--alert-to: %w", err)
	}
	message.Subject(strings.TrimSpace(fmt.Sprintf("[waggle] %s %s", alert.Kind, egress.Origin(alert.URL))))
	// Keeps out-of-office replies away (RFC 3834).
	message.SetGenHeader("Auto-Submitted", "auto-generated")

	var body strings.Builder
	body.WriteString(alert.Message + "\n\n")
	for _, field := range [][2]string{
		{"Kind", string(alert.Kind)},
		{"Account", alert.Account},
		{"Webhook", alert.WebhookID},
		{"URL", alert.URL},
		{"Count", strconv.FormatInt(alert.Count, 10)},
		{"Since", alert.CreatedAt.Format(time.RFC3339)},
	} {
		if field[1] != "" {
			fmt.Fprintf(&body, "%-9s%s\n", field[0]+":", field[1])
		}
	}
	message.SetBodyString(mail.TypeTextPlain, body.String())
	return message, nil
}
