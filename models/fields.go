package models

import (
	"database/sql"
	"database/sql/driver"

	"github.com/go-json-experiment/json"

	"github.com/waggle/waggle/internal/shape"
)

// Fields is a webhook's Only and Omit, as a column.
type Fields struct {
	shape.Fields
	// Damaged is set if the stored ones cannot be read.
	Damaged bool `json:",omitzero"`
}

// Value implements driver.Valuer: fields are stored as JSON.
func (f Fields) Value() (driver.Value, error) {
	if f == (Fields{}) {
		return "", nil
	}
	text, err := json.Marshal(f, shape.AsPublished())
	return string(text), err
}

// Scan implements sql.Scanner. A value that cannot be read sets Damaged and returns no error, so that one damaged row does not fail a query
// for many.
func (f *Fields) Scan(stored any) error {
	*f = Fields{}
	if err := scanJSON(stored, f); err != nil {
		*f = Fields{Damaged: true}
	}
	return nil
}

// scanJSON reads a column of JSON. One that is empty or NULL leaves the value as it is.
func scanJSON[T any](stored any, value *T) error {
	var text sql.Null[[]byte]
	if err := text.Scan(stored); err != nil || len(text.V) == 0 {
		return err
	}
	return json.Unmarshal(text.V, value, shape.AsPublished(), json.RejectUnknownMembers(true))
}
