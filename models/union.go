package models

import (
	"strings"

	"gorm.io/gorm"
)

// maxUnionParts is well below the 500 parts that SQLite takes.
const maxUnionParts = 128

// union joins queries with the same columns into one, which takes one round trip.
// Each part keeps its own index, order and limit. The order of the result is undefined.
func union(db *gorm.DB, parts []*gorm.DB) *gorm.DB {
	args := make([]any, len(parts))
	for i, part := range parts {
		args[i] = part
	}
	const selectPart = "SELECT * FROM (?) AS part"
	return db.Raw(selectPart+strings.Repeat(" UNION ALL "+selectPart, len(parts)-1), args...)
}
