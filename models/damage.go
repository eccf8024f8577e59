package models

import "errors"

// ErrDamaged says that the database answered, and that a value stored in it
// cannot be read. Trying again does not help, and other rows are not affected.
var ErrDamaged = errors.New("stored data is damaged")
