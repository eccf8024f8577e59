package api

import (
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// FieldAccount is the Field of a RefusedEvent whose account is at fault. That one entry then covers all of the account's events in the call.
const FieldAccount = "Account"

// RefusedEvent says why a publish call did not store one of its events.
type RefusedEvent struct {
	// Index is the event's place in the call.
	Index int
	// Status is the HTTP status that a call with only this event would get.
	Status int
	// Field is the member at fault.
	Field             string
	Message           string
	RetryAfterSeconds int `json:",omitzero"`
}

// errEmptyAccount refuses an Account that is given and empty. A variable that was
// not set gives one, and the event would then go to the publisher's own account.
var errEmptyAccount = errors.New("its Account is empty: name an account, or leave the member out")

// UnmarshalJSONFrom reads an event, and refuses an Account that is given and empty.
func (e *NewEvent) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type withoutMethods NewEvent
	var given struct {
		withoutMethods
		Account *string
	}
	err := json.UnmarshalDecode(dec, &given)
	*e = NewEvent(given.withoutMethods)
	if err != nil || given.Account == nil {
		return err
	}
	if *given.Account == "" {
		return errEmptyAccount
	}
	e.Account = *given.Account
	return nil
}
