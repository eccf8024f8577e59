package dispatch

import (
	"maps"
	"slices"
	"time"

	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/stencil"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// target is a webhook in the form that requests are built from. All direct
// sends share one target, and take their URL and secret from their payloads.
type target struct {
	// webhook is nil for direct sends.
	webhook           *models.Webhook
	webhookID, holder string
	format            wire.Format
	// template is nil unless the format is template.
	template   *stencil.Template
	headers    []egress.Header
	properties []byte
	filters    filter.Set
	// secrets has the webhook's current secret, and then its previous one.
	secrets []string
	urlMemo egress.URLMemo
}

// newTarget returns the target for a webhook, or for direct sends if w is nil.
func newTarget(w *models.Webhook) *target {
	if w == nil {
		return &target{format: wire.Direct()}
	}
	t := &target{webhook: w, webhookID: w.ID, holder: w.Holder, properties: []byte(w.Properties), filters: w.Filters, secrets: []string{w.Secret, w.OldSecret}}
	t.format = FormatOf(w)
	if w.Template != "" {
		// A template that cannot be parsed stays nil, which makes each attempt fail.
		t.template, _ = stencil.Parse([]byte(w.Template))
	}
	t.headers, _ = SplitHeaders(w.Headers)
	return t
}

// FormatOf returns a webhook's format, or the format of direct sends if w is nil. A damaged webhook whose format is unknown gets billbee.
func FormatOf(w *models.Webhook) wire.Format {
	if w == nil {
		return wire.Direct()
	}
	format, known := wire.Lookup(w.Format)
	if !known {
		format, _ = wire.Lookup(wire.Billbee)
	}
	return format
}

// SplitHeaders returns the webhook's headers that are sent, and the names of those
// that are only stored, because HTTP cannot carry them or waggle sets them itself.
func SplitHeaders(headers map[string]string) (sent []egress.Header, kept []string) {
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if egress.Sendable(name) && !wire.Reserved(name) {
			sent = append(sent, egress.Header{Name: name, Value: headers[name]})
		} else {
			kept = append(kept, name)
		}
	}
	return sent, kept
}

func (t *target) urlFor(c *contents) string {
	if t.webhook == nil {
		return c.Payload.URL
	}
	return t.webhook.URI
}

func (t *target) secretsFor(c *contents, now time.Time) []string {
	switch {
	case t.webhook == nil:
		return []string{c.secret}
	case models.At(now) < t.webhook.OldSecretUntil:
		return t.secrets
	default:
		return t.secrets[:1]
	}
}

func (t *target) message(l *models.Loaded, attempt int) wire.Message {
	m := wire.Message{ID: l.ID, Attempt: attempt, Properties: t.properties, Events: make([]wire.Event, max(len(l.Events), 1))}
	for i := range l.Events {
		m.Events[i] = wireEvent(&l.Events[i])
	}
	if l.Payload != nil {
		m.Events[0] = wire.Event{Name: l.Payload.Event, Module: l.Payload.Module, At: l.ID.CreatedAt().Time(), Data: l.Payload.Data}
	}
	return m
}

func wireEvent(e *models.Event) wire.Event {
	event := wire.Event{Name: e.Name, Module: e.Module, At: e.CreatedAt.Time(), Plain: e.Plain}
	if !e.Erased() {
		event.Data = e.Data
	}
	return event
}

// Body builds the body of a delivery's latest request again, since bodies are not stored.
// It has the current grant and fields, and withheld lists the positions of the events that the grant takes out.
// The webhook is nil for a direct send. There is no body if all that the delivery carried is erased or withheld.
func Body(w *models.Webhook, l models.Loaded) (body []byte, withheld []int64) {
	if w != nil {
		l.Events = slices.Clone(l.Events)
		withheld = w.Narrow(&l, models.ParseEvent, new([]byte))
	}
	if l.AllErased() {
		return nil, withheld
	}
	to := newTarget(w)
	// A template that fails makes no body, and the attempt says why.
	body, _ = AppendBody(nil, to.format, to.template, to.message(&l, max(l.Attempts, 1)))
	return body, withheld
}
