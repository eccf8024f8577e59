// Package client calls a waggle gateway, and receives its deliveries.
//
// A [Client] has one method for each route of the API. An [EventType] ties an
// event's name to a Go type. A [Receiver] is the http.Handler at the other end.
package client

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/waggle/waggle/internal/environment"
)

// DefaultURL is where `waggle serve` listens unless it is told otherwise.
const DefaultURL = "http://127.0.0.1:8080"

const (
	defaultRetryFor = time.Minute
	// defaultTimeout is long enough for TestWebhook, whose answer can take as long as the gateway's delivery timeout.
	defaultTimeout = 2 * time.Minute
)

// Config says where a gateway is and who calls it.
type Config struct {
	// URL is the gateway's address, such as https://hooks.example.com. The default is DefaultURL.
	URL string

	Username string
	Password string
	APIKey   string
	// Token is a bearer token. It takes the place of Username, Password and APIKey.
	Token string

	// HTTPClient makes the requests. The default gives each two minutes.
	HTTPClient *http.Client
	// RetryFor is how long Publish and Send go on trying. The default is a minute.
	RetryFor time.Duration
	// OnRetry, if set, is called after each failure that will be retried, with the wait before the next try.
	OnRetry func(err error, wait time.Duration)
}

// Client calls one gateway with one set of credentials. It is safe for concurrent use.
type Client struct {
	cfg  Config
	http *http.Client
	// account is whom the client acts for, or nil for the account of its credentials.
	account *string
	once    bool
}

// New returns a client. It makes no request.
func New(cfg Config) (*Client, error) {
	base, err := baseURL(cmp.Or(strings.TrimSpace(cfg.URL), DefaultURL))
	if err != nil {
		return nil, err
	}
	cfg.URL = base
	cfg.RetryFor = cmp.Or(cfg.RetryFor, defaultRetryFor)

	// A redirect would carry the API key to wherever it points, and turn a POST into a GET.
	httpClient := *cmp.Or(cfg.HTTPClient, &http.Client{Timeout: defaultTimeout})
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{cfg: cfg, http: &httpClient}, nil
}

// FromEnv returns a client for WAGGLE_URL, with WAGGLE_USERNAME, WAGGLE_PASSWORD
// and WAGGLE_API_KEY, as admin.env sets them, or with WAGGLE_TOKEN.
// Each may also be in a file, which WAGGLE_PASSWORD_FILE and so on name.
func FromEnv() (*Client, error) {
	var cfg Config
	for name, field := range map[string]*string{
		"WAGGLE_URL": &cfg.URL, "WAGGLE_USERNAME": &cfg.Username, "WAGGLE_PASSWORD": &cfg.Password, "WAGGLE_API_KEY": &cfg.APIKey, "WAGGLE_TOKEN": &cfg.Token,
	} {
		fromFile, err := environment.FromFile(name)
		if err != nil {
			return nil, err
		}
		*field = cmp.Or(fromFile, os.Getenv(name))
	}
	return New(cfg)
}

// URL is the gateway's address, without a trailing slash.
func (c *Client) URL() string { return c.cfg.URL }

// For returns a client that acts for another account. It needs the scope admin
// or, for Publish and Send, publish-any.
// With an empty name every call fails, so that none is made as the admin by mistake.
func (c *Client) For(account string) *Client {
	other := *c
	other.account = &account
	return &other
}

// Once returns a client whose Publish and Send make a single try, and so add no
// idempotency keys.
func (c *Client) Once() *Client {
	other := *c
	other.once = true
	return &other
}

// baseURL checks and normalizes the gateway's URL. Its errors do not quote the URL, which may hold a password.
func baseURL(text string) (string, error) {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return "", errors.New("the gateway's URL must start with http:// or https://, as in " + DefaultURL)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("the gateway's URL must hold no credentials, query or fragment")
	}
	return strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/api/v1"), nil
}
