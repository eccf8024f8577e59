package alerts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
)

const (
	// maxChatLength keeps a message within Discord's 2,000 characters, even if each one is escaped.
	maxChatLength = 1000
	// maxAnswerLength is how many characters of a refusal's body are quoted.
	maxAnswerLength = 200
	// minSecretLength is the length from which a part of the URL is taken for a token.
	minSecretLength = 6
)

var (
	// In Slack, <!channel> calls everybody, and <url|words> is a link in disguise.
	slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// discordMarkup matches the characters that Discord reads as Markdown.
	discordMarkup = regexp.MustCompile("[\\\\*_~|`<\\[\\]]")
	alphanumerics = regexp.MustCompile(`[0-9A-Za-z]+`)
)

type urlChannel struct {
	url    string
	parsed *url.URL
	client *egress.Client
}

// urlBody is an alert with the extra members that Slack and Discord read. Each service ignores the members of the other.
type urlBody struct {
	api.Alert

	SlackText     string `json:"text"`
	SlackMarkdown bool   `json:"mrkdwn"`

	DiscordText string `json:"content"`
	// An empty list of allowed mentions keeps an @everyone in a webhook's description from notifying anybody in Discord.
	DiscordMentions struct {
		Parse []string `json:"parse"`
	} `json:"allowed_mentions"`
}

// NewURL returns the channel that posts alerts as JSON. The URL is the
// operator's own choice, so it may be at any address. The proxy may be nil.
func NewURL(address, userAgent string, proxy *egress.ProxyServer) (Channel, error) {
	parsed, err := egress.ParseURL(address)
	if err != nil {
		return nil, err
	}
	client := egress.New(egress.Config{OwnNetwork: true, Proxy: proxy, UserAgent: userAgent})
	return urlChannel{url: address, parsed: parsed, client: client}, nil
}

func (urlChannel) Name() string { return "url" }

func (c urlChannel) Send(ctx context.Context, alert api.Alert, _ []string) ([]string, error) {
	text := excerpt(fmt.Sprintf("waggle, account %s: %s", alert.Account, alert.Message), maxChatLength)
	body, err := json.Marshal(urlBody{
		Alert:       alert,
		SlackText:   slackEscaper.Replace(text),
		DiscordText: discordMarkup.ReplaceAllString(text, `\$0`),
	})
	if err != nil {
		return nil, err
	}
	answer, err := c.client.Do(ctx, egress.Request{
		Method: http.MethodPost, URL: c.url, Body: body, Timeout: sendTimeout,
		Headers: []egress.Header{{Name: "Content-Type", Value: "application/json"}, {Name: "Idempotency-Key", Value: alert.ID}},
	})
	if err != nil || answer.Status/100 == 2 {
		return nil, err
	}
	refusal := fmt.Sprintf("%s answered %d", egress.Origin(c.url), answer.Status)
	reason := excerpt(c.withoutSecrets(string(answer.Body)), maxAnswerLength)
	if reason == "" {
		return nil, errors.New(refusal)
	}
	return nil, fmt.Errorf("%s: %s", refusal, reason)
}

// withoutSecrets hides the parts of the URL that an answer repeats, as in "Cannot POST /hooks/token".
func (c urlChannel) withoutSecrets(answer string) string {
	password, _ := c.parsed.User.Password()
	query, _ := url.QueryUnescape(c.parsed.RawQuery) // ParseURL has escaped any stray %.
	private := strings.Join([]string{c.parsed.Path, c.parsed.EscapedPath(), c.parsed.RawQuery, query, password}, "/")
	parts := strings.FieldsFunc(private, func(r rune) bool { return strings.ContainsRune("/&=", r) })
	// The answer may escape a token's other characters in a way of its own, but its letters and digits stay as they are.
	for _, part := range append(parts, alphanumerics.FindAllString(private, -1)...) {
		if len(part) >= minSecretLength {
			answer = strings.ReplaceAll(answer, part, "…")
		}
	}
	return answer
}
