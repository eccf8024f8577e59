package api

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
