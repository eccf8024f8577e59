package alerts

import (
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"github.com/waggle/waggle/api"
)

type mailChannel struct {
	server mailServer
	from   string
	to     []string
}

// NewMail returns the channel that mails alerts through smtp:// (STARTTLS) or smtps://.
// Its errors never quote the URL, which holds a password.
func NewMail(smtpURL, from string, to []string) (Channel, error) {
	server, err := parseMailServer(smtpURL)
	if err != nil {
		return nil, fmt.Errorf("--smtp-url: %w", err)
	}
	if from == "" || len(to) == 0 {
		return nil, errors.New("--smtp-url needs --alert-from and --alert-to")
	}
	sender, err := netmail.ParseAddress(from)
	if err != nil {
		return nil, fmt.Errorf("--alert-from: %w", err)
	}
	// The flag was split at every comma, also at one in a quoted name.
	recipients, err := netmail.ParseAddressList(strings.Join(to, ","))
	if err != nil {
		return nil, fmt.Errorf("--alert-to: %w", err)
	}
	c := mailChannel{server: mailServer{url: server, helo: heloName(sender.Address)}, from: from}
	for _, recipient := range recipients {
		c.to = append(c.to, recipient.String())
	}
	_, err = c.compose(api.Alert{})
	return c, err
}

func (mailChannel) Name() string { return "mail" }

func (c mailChannel) Send(ctx context.Context, alert api.Alert, reached []string) ([]string, error) {
	message, err := c.compose(alert)
	if err != nil {
		return reached, err
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	session, err := c.server.connect(ctx)
	if err == nil {
		reached, err = transmit(session, message, reached)
		_ = session.Quit() // The server has already taken the mail, so a failed QUIT does not matter.
	}
	return reached, c.server.explain(err)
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
