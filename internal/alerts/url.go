package alerts

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
)

type urlChannel struct {
	url    string
	client *egress.Client
}

// NewURL returns the channel that posts alerts as JSON. The URL is the
// operator's own choice, so it may be at any address.
func NewURL(url, userAgent string) (Channel, error) {
	if _, err := egress.ParseURL(url); err != nil {
		return nil, err
	}
	anywhere := []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}
	return urlChannel{url, egress.New(egress.Config{Allow: anywhere, UserAgent: userAgent})}, nil
}

func (urlChannel) Name() string { return "url" }

func (c urlChannel) Send(ctx context.Context, alert api.Alert) error {
	body, err := json.Marshal(alert)
	if err != nil {
		return err
	}
	answer, err := c.client.Do(ctx, egress.Request{
		Method: http.MethodPost, URL: c.url, Body: body, Timeout: sendTimeout,
		Headers: []egress.Header{{Name: "Content-Type", Value: "application/json"}, {Name: "Idempotency-Key", Value: alert.ID}},
	})
	if err == nil && answer.Status/100 != 2 {
		err = fmt.Errorf("%s answered %d", egress.Origin(c.url), answer.Status)
	}
	return err
}
