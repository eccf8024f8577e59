package dispatch

import (
	"maps"
	"slices"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// directConcurrency is how many direct sends of an account are in flight to one origin.
const directConcurrency = 16

// target is a webhook's settings in the form that its lane uses. Direct sends
// have one too, and bring their own URL and secret.
type target struct {
	webhookID, holder string
	format            wire.Format
	url               string
	headers           []egress.Header
	properties        []byte
	// secrets has the current one, and until oldSecretUntil the one before.
	secrets        []string
	oldSecretUntil time.Time

	filters         filter.Set
	paused, ordered bool
	concurrency     int
	perSecond       float64
	batchSize       int
	window          time.Duration
	envelopeBytes   int
	// batchBytes shrinks when the receiver answers 413. Only the lane touches it.
	batchBytes int
}

// newTarget takes nil for direct sends.
func newTarget(w *models.Webhook) *target {
	if w == nil {
		return &target{format: wire.Direct(), concurrency: directConcurrency}
	}
	t := &target{
		webhookID: w.ID, holder: w.Holder, url: w.URI, properties: []byte(w.Properties),
		secrets: []string{w.Secret, w.OldSecret}, oldSecretUntil: w.OldSecretUntil.Time(),
		filters: w.Filters, paused: w.Paused, ordered: w.Ordered, concurrency: w.MaxConcurrency, perSecond: w.MaxPerSecond,
		batchSize: 1, batchBytes: wire.MaxBatchBytes,
	}
	t.format, _ = wire.Lookup(w.Format)
	t.headers, _ = SplitHeaders(w.Headers)
	if t.format.Batches {
		t.batchSize, t.window = w.MaxBatchSize, time.Duration(w.BatchWindowMs)*time.Millisecond
		t.envelopeBytes = wire.EnvelopeSize(t.properties)
	}
	if t.ordered {
		t.concurrency = 1
	}
	return t
}

// SplitHeaders returns those of a webhook's headers that are sent, and the names of the others.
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

// sizeOf returns what an event adds to a body.
func (t *target) sizeOf(e *models.Event) int {
	if t.batchSize == 1 {
		return e.Size
	}
	return wire.NotificationSize(wireEvent(e))
}

func (t *target) urlFor(p *parcel) string {
	if p.LaneID.Direct() && p.Payload != nil {
		return p.Payload.URL
	}
	return t.url
}

func (t *target) secretsFor(p *parcel, now time.Time) []string {
	switch {
	case p.secret != "":
		return []string{p.secret}
	case p.LaneID.Direct():
		return nil
	case now.Before(t.oldSecretUntil):
		return t.secrets
	default:
		return t.secrets[:1]
	}
}

func (t *target) alert(p *parcel, kind api.AlertKind, detail string) models.Alert {
	if p.LaneID.Direct() {
		return models.Alert{LaneID: p.LaneID, Kind: kind, URL: egress.Origin(t.urlFor(p)), Detail: detail}
	}
	return webhookAlert(p.LaneID, t.webhookID, t.url, kind, detail)
}

// webhookAlert leaves out the parts of the URI in which credentials usually are.
func webhookAlert(lane models.LaneID, id, uri string, kind api.AlertKind, detail string) models.Alert {
	alert := models.Alert{LaneID: lane, Kind: kind, WebhookID: id, Detail: detail}
	if u, err := egress.ParseURL(uri); err == nil {
		u.User, u.RawQuery, u.Fragment = nil, "", ""
		alert.URL = u.String()
	}
	return alert
}
