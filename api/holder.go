package api

import (
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// OwnerHolder holds an account's first key.
	OwnerHolder = "owner"
	// DefaultHolderWebhooks is the MaxWebhooks of a new holder other than the owner.
	DefaultHolderWebhooks = 100
)

// Shape is a condition on events and the fields that stay of them. In a request, a
// member that is nil keeps what is stored, and an empty one ({} or []) removes it.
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

// Holder is a partner or system of an account, with its grant: what it may have of the account's events.
type Holder struct {
	Name    string
	Filters List
	Shape
	// Since is the time of the oldest events that it may have. Unless it was given, it is that of its first key.
	Since       *time.Time
	FirstKeyAt  *time.Time
	MaxWebhooks int
	// AlertTo gets the mails about the holder's webhooks.
	AlertTo Addresses
	// Withholds is set if the grant keeps anything from the holder.
	Withholds bool
	// Keys and Webhooks count those that it has now.
	Keys     int
	Webhooks int
	// Warnings says what of the grant has no effect yet.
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
	// Bodies has what the Template makes of each of the Items.
	Bodies []jsontext.Value `json:",omitempty"`
	// Examined counts the latest events that Where was tried on.
	Examined int
	// UnknownPaths are the paths that lead to nothing in any of those.
	UnknownPaths []string
}
