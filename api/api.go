// Package api holds the JSON types of waggle's HTTP API, its limits, and the
// rules by which requests are read. The server and the client share it.
package api

import (
	"time"

	"github.com/go-json-experiment/json"
)

// Prefix is the path under which the API is served.
const Prefix = "/api/v1"

// Request headers.
const (
	HeaderAPIKey  = "X-Billbee-Api-Key" //nolint:gosec // The name of a header, not a credential.
	HeaderAccount = "X-Waggle-Account"
	// HeaderIdempotencyKey supplies the IdempotencyKey of a direct send, or of each published event that has none of its own.
	HeaderIdempotencyKey = "Idempotency-Key"
)

// Limits. Past one, the call is refused and nothing is stored.
const (
	MaxPublishBytes        = 10 << 20
	MaxPublishEvents       = 1000
	MaxDataBytes           = 1 << 20
	MaxDataDepth           = 64
	MaxBodyBytes           = 256 << 10
	MaxIdempotencyKeyBytes = 255
	MaxWebhooks            = 1000
	DefaultPageSize        = 50
	MaxPageSize            = 500
)

// Error is the body of every answer that is not a success.
type Error struct {
	Message string
	// Refused is set by a publish call, and lists the events at fault. Message is about the first.
	Refused []RefusedEvent `json:",omitempty"`
}

// Health answers /healthz on a node that can store an event.
type Health struct {
	Status string
}

// Count answers a call that acts on many things.
type Count struct {
	Count int64
}

// Page is one page of a list, newest first.
type Page[T any] struct {
	Items []T
	// Next, passed back as After, gives the next page. It is empty on the last.
	Next Cursor
}

// Cursor is an opaque position in a list. The empty one is null in JSON.
type Cursor string

// MarshalJSON implements json.Marshaler.
func (c Cursor) MarshalJSON() ([]byte, error) {
	if c == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(c))
}

// Paging selects a page. The zero value is the first page of the default size.
type Paging struct {
	After Cursor
	Limit int
}

// Period bounds a list in time. Both ends are included; a zero end is open.
type Period struct {
	Since time.Time `json:",omitzero"`
	Until time.Time `json:",omitzero"`
}
