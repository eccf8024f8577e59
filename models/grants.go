package models

import (
	"context"
	"database/sql/driver"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/internal/filter"
	"github.com/waggle/waggle/internal/shape"
)

// grantDelay is how long a change of a grant may take to reach every node.
const grantDelay = 5 * time.Second

// Grant says which of its account's events, and which of their fields, a holder may see. The zero value allows everything.
type Grant struct {
	// Filters is empty for events of every name.
	Filters filter.Set   `json:",omitempty"`
	Where   *shape.Where `json:",omitzero"`
	shape.Fields
	// Since withholds the events that were published before it. If it is 0, a webhook gets whatever is published after it was registered.
	Since Millis `json:",omitzero"`
	// NarrowedAt is the time of the last change that may have made the grant withhold more.
	NarrowedAt Millis `json:",omitzero"`
	// Damaged is set if the stored grant cannot be read. It then gives nothing.
	Damaged bool `json:",omitzero"`
}

// Value implements driver.Valuer: a grant is stored as JSON.
func (g Grant) Value() (driver.Value, error) {
	text, err := json.Marshal(g, shape.AsPublished())
	return string(text), err
}

// Scan implements sql.Scanner. A value that cannot be read sets Damaged and returns no error, so that one damaged row does not fail a query
// for many.
func (g *Grant) Scan(stored any) error {
	*g = Grant{}
	if err := scanJSON(stored, g); err != nil {
		*g = Grant{Damaged: true}
	}
	return nil
}

// Parser returns an event's Data as a Document. One that remembers its results lets webhooks share that work.
type Parser func(*Event) *shape.Document

// ParseEvent is the Parser that remembers nothing.
func ParseEvent(e *Event) *shape.Document { return shape.Parse(e.Data) }

// ParserOf returns a Parser for this one event, which parses it at most once.
func ParserOf(e *Event) Parser {
	parse := sync.OnceValue(func() *shape.Document { return ParseEvent(e) })
	return func(*Event) *shape.Document { return parse() }
}

// AdmitsName reports whether the holder may have any events of this name.
func (g *Grant) AdmitsName(name string) bool {
	return !g.Damaged && (len(g.Filters) == 0 || g.Filters.Match(name))
}

// Admits reports whether the holder may have an event.
func (g *Grant) Admits(e *Event, parse Parser) bool {
	return e.CreatedAt >= g.Since && g.AdmitsName(e.Name) && (g.Where == nil || g.Where.Holds(parse(e)))
}

// View returns the Data that the holder may have of an event. It reports false if the event is withheld or erased.
func (g *Grant) View(e *Event, parse Parser) (data []byte, admitted bool) {
	switch {
	case e.Erased() || !g.Admits(e, parse):
		return nil, false
	case g.KeepsAll():
		return e.Data, true
	default:
		return g.Apply(parse(e)), true
	}
}

// Document returns an event's Data without the fields that the grant withholds. A webhook's own Where,
// Only and Omit must see only this, or its holder could find out withheld values by trying conditions.
func (g *Grant) Document(e *Event, parse Parser) *shape.Document {
	return g.Narrow(parse(e))
}

// Selects reports whether an event passes the grant, and the conditions of a span that matches its name.
func (g *Grant) Selects(span filter.Span, e *Event, parse Parser) bool {
	return g.Admits(e, parse) && (!span.Conditional() || span.Holds(e.Name, g.Document(e, parse)))
}

// Limits reports whether the grant can withhold whole events.
func (g *Grant) Limits() bool {
	return g.Damaged || len(g.Filters) > 0 || g.Where != nil || g.Since != 0
}

// MayQuoteWithheld reports whether an attempt may have carried data that the holder's grant now withholds. If so, the receiver's answer may
// quote that data.
func (w *Webhook) MayQuoteWithheld(a Attempt) bool {
	narrowedAt := w.Grant.NarrowedAt
	return w.Grant.Damaged || w.CreatedAt <= narrowedAt && a.StartedAt < narrowedAt.Add(grantDelay)
}

// appendShaped appends an event's Data to buffer, without the members that the grant or the webhook's fields leave out. The grant must
// admit the event.
func (w *Webhook) appendShaped(buffer []byte, e *Event, parse Parser) []byte {
	if w.Fields.KeepsAll() {
		return w.Grant.Append(buffer, parse(e))
	}
	return w.Fields.Append(buffer, w.Grant.Document(e, parse))
}

// SendsWhole reports whether the webhook is sent all members of its events.
func (w *Webhook) SendsWhole() bool { return w.Grant.KeepsAll() && w.Fields.KeepsAll() }

// Narrow turns a delivery's contents into what its webhook is sent. It returns the
// positions of the events that the grant withholds, which then read as erased.
// Data with members left out is written into buffer, which is needed for as long as the contents are.
func (w *Webhook) Narrow(l *Loaded, parse Parser, buffer *[]byte) (withheld []int64) {
	if !w.Grant.Limits() && w.SendsWhole() {
		return nil
	}
	for i := range l.Events {
		e := &l.Events[i]
		switch {
		case e.Erased():
		case !w.Grant.Admits(e, parse):
			withheld = append(withheld, e.Seq)
			e.Size = 0
			e.Data = nil
		case !w.SendsWhole():
			start := len(*buffer)
			*buffer = w.appendShaped(*buffer, e, parse)
			e.Data = slices.Clip((*buffer)[start:])
		}
	}
	if l.Payload != nil && l.Payload.Event != TestEvent && len(l.Payload.Data) > 0 {
		l.Payload = w.narrowExample(*l.Payload)
	}
	return withheld
}

// TestEvent is the name of the test that carries waggle's own greeting, of which nothing is left out.
const TestEvent = "webhook.test"

// narrowExample applies the grant and the fields to a test that carries an event type's example. An example is not a real event, so no
// condition applies.
func (w *Webhook) narrowExample(test Payload) *Payload {
	if w.Grant.AdmitsName(test.Event) {
		test.Data = w.appendShaped(nil, &Event{Data: test.Data}, ParseEvent)
	} else {
		test.Data = nil
	}
	return &test
}

// Withhold takes events out of a pending delivery for good, so that no later grant adds
// them again. If nothing is left, the delivery is closed. Its lane starts over.
func (s *Store) Withhold(ctx context.Context, delivery Delivery, seqs []int64, nothingLeft bool) error {
	return s.update(ctx, delivery.LaneID.Account(), func(t *txn, log *Log) error {
		stored, err := readDeliveries(withIDs(t.db, log.AccountID, delivery.ID).Where("state = ?", Pending))
		if err != nil || len(stored) == 0 {
			return err
		}
		d := stored[0]
		left := slices.DeleteFunc(slices.Clone(d.Seqs), func(seq int64) bool { return slices.Contains(seqs, seq) })
		if nothingLeft || len(left) == 0 {
			d.Cancel()
			d.Closed = ClosedByGrant
		} else {
			d.Seqs = left
			// The stored answers may quote the removed events, and a later erasure of those would no longer find this delivery. So blank
			// them now.
			if err := t.blankResponses(log.AccountID, []ID{d.ID}); err != nil {
				return err
			}
		}
		t.save(d)
		return t.reset(log, d.LaneID)
	})
}
