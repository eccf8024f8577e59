package lane

import (
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/models"
	"github.com/waggle/waggle/wire"
)

// directConcurrency is how many direct sends of an account are in flight to one origin.
const directConcurrency = 16

// settings is what a lane needs to know of its webhook. Direct sends have settings too.
type settings struct {
	// webhook is nil for direct sends.
	webhook *models.Webhook
	format  wire.Format

	paused, ordered bool
	concurrency     int
	perSecond       float64
	batchSize       int
	window          time.Duration
	envelopeBytes   int
}

func newSettings(w *models.Webhook) settings {
	if w == nil {
		return settings{format: wire.Direct(), concurrency: directConcurrency, batchSize: 1}
	}
	s := settings{webhook: w, paused: w.Paused, ordered: w.Ordered, concurrency: w.MaxConcurrency, perSecond: w.MaxPerSecond, batchSize: 1}
	s.format, _ = wire.Lookup(w.Format)
	if s.format.Batches {
		s.batchSize = w.MaxBatchSize
		s.window = time.Duration(w.BatchWindowMs) * time.Millisecond
		s.envelopeBytes = wire.EnvelopeSize([]byte(w.Properties))
	}
	if s.ordered {
		s.concurrency = 1
	}
	return s
}

func (s settings) url() string {
	if s.webhook == nil {
		return ""
	}
	return s.webhook.URI
}

// alert returns an alert about the lane. origin is used only for direct sends; a webhook's origin comes from its URI.
func (s settings) alert(lane models.LaneID, kind api.AlertKind, origin, detail string) models.Alert {
	alert := models.Alert{LaneID: lane, Kind: kind, URL: origin, Detail: detail}
	if s.webhook != nil {
		alert.WebhookID = s.webhook.ID
		alert.URL = egress.Origin(s.webhook.URI)
	}
	return alert
}

// explain returns why a delivery failed, and for a batch how to find the event that is to blame.
func (s settings) explain(d *models.Delivery, a *Answer) string {
	if !d.Splittable() || !a.rejected() {
		return a.Attempt.Error
	}
	return a.Attempt.Error + ". One event may be to blame for the whole batch: split it in the console, or with `waggle deliveries retry --split " + s.format.SpellID(d.ID) + "`"
}
