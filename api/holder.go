package api

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// OwnerHolder is the name of the holder to whom an account's first key belongs.
	OwnerHolder = "owner"
	// DefaultHolderWebhooks is the MaxWebhooks of a new holder other than the owner.
	DefaultHolderWebhooks = 100
)

// Shape selects events by a condition, and chooses which of their fields are sent. In a request, a member that is nil keeps what is stored,
// and an empty one ({} or []) removes it.
type Shape struct {
	// Where selects whole events by their Data, as in {"State":[3,4],"TotalCost":{"Min":100}}.
	Where jsontext.Value `json:",omitzero"`
	// Only lists the paths to keep, and Omit those to leave out.
	Only List `json:",omitzero"`
	Omit List `json:",omitzero"`
}

// HolderRequest changes a holder's grant. A member that is nil keeps its value.
type HolderRequest struct {
	Filters List `json:",omitzero"`
	Shape
	Since       time.Time `json:",omitzero"`
	MaxWebhooks *int      `json:",omitzero"`
	AlertTo     Addresses `json:",omitzero"`
}

// Holder is a partner or system that has keys to an account. Its grant limits which of the account's events and fields it may receive.
type Holder struct {
	Name    string
	Filters List
	Shape
	// Since is the time from which the holder may receive events. It defaults to the time at which its first key was created.
	Since       *time.Time
	FirstKeyAt  *time.Time
	MaxWebhooks int
	// AlertTo gets the mails about the holder's webhooks.
	AlertTo Addresses
	// Withholds is set if the grant keeps anything from the holder.
	Withholds bool
	// Keys and Webhooks count the holder's current keys and webhooks.
	Keys     int
	Webhooks int
	// Warnings names the parts of the grant that are damaged, have no effect yet, or look mistyped.
	Warnings []string `json:",omitempty"`
}

// Addresses is an array of mail addresses. It also reads one string, with commas between them.
type Addresses []string

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (a *Addresses) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '"' {
		return json.UnmarshalDecode(dec, (*List)(a))
	}
	token, err := dec.ReadToken()
	*a = Addresses{}
	if text := token.String(); strings.TrimSpace(text) != "" {
		*a = strings.Split(text, ",")
	}
	return err
}

// PreviewRequest asks what a webhook with these fields would get.
type PreviewRequest struct {
	Filters List `json:",omitzero"`
	Shape
	// Template, if given, is filled in for each event.
	Template jsontext.Value `json:",omitzero"`
	// Holder is the one whose grant applies. It is the caller's own unless the caller sees the whole account.
	Holder string `json:",omitzero"`
	// Limit is how many events to show: 5 unless it is given, and at most 20.
	Limit int `json:",omitzero"`
}

// Preview is the latest events that a webhook would get, as it would get them.
type Preview struct {
	// Items is newest first.
	Items []Event
	// Bodies holds the filled-in Template for each of the Items.
	Bodies []jsontext.Value `json:",omitempty"`
	// Examined counts the latest events that Where was tried on.
	Examined int
	// UnknownPaths lists the request's paths that match no field in any of the examined events.
	UnknownPaths []string
}
