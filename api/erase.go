package api

import "github.com/go-json-experiment/json/jsontext"

// EraseRequest picks the events to erase by a condition on their Data, as in {"Customer.Id":4711}.
type EraseRequest struct {
	Where  jsontext.Value
	DryRun bool `json:",omitzero"`
}
