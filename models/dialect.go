package models

import (
	"fmt"
	"strings"

	"gorm.io/gorm"
)

// dialect is all in which the queries of the two databases differ.
type dialect struct {
	shared bool
	// forUpdate ends a SELECT that locks its rows.
	forUpdate string
	// indexHint, with an index's name, follows a table's name.
	indexHint string
	// deliveriesKey is the name of the index that is the primary key of deliveries.
	deliveriesKey string
	// finishedIndex has the deliveries that are not due, by lane and id.
	finishedIndex string
	// onConflict, with a table's key, starts the assignments of an upsert.
	onConflict func(key string) string
	// incoming, with a column's name, is the value that an upsert tried to insert.
	incoming string
	// prepares is set where all statements are worth keeping, and cheap to run many of.
	prepares bool
	// transient reports whether a transaction was rolled back and may succeed if run again.
	transient func(error) bool
	// rejected reports whether the database refused a value, which is one item's fault.
	rejected func(error) bool
}

// indexed queries deliveries through one index. The planners' statistics are of
// no use for a table whose pending part changes by the second.
func (d dialect) indexed(db *gorm.DB, index string) *gorm.DB {
	return db.Table("deliveries " + fmt.Sprintf(d.indexHint, index))
}

// byPrimaryKey follows the name of a table whose rows are locked by their keys. Where
// the keys are most of the table, MySQL would scan it, and wait for the locks of other rows.
func (d dialect) byPrimaryKey() string {
	if d.shared {
		return " FORCE INDEX (PRIMARY)"
	}
	return ""
}

// deleteByPrimaryKey starts a DELETE from a table so small that MySQL would scan it, and wait for the locks of other rows.
func (d dialect) deleteByPrimaryKey(table string) string {
	if d.shared {
		return "DELETE " + table + " FROM " + table + d.byPrimaryKey()
	}
	return "DELETE FROM " + table
}

// accumulate ends an INSERT whose sums are added to an existing row's, and whose peaks raise them.
func (d dialect) accumulate(key string, sums, peaks []string) string {
	var assignments []string
	for _, column := range sums {
		assignments = append(assignments, fmt.Sprintf("%[1]s = %[1]s + %s", column, fmt.Sprintf(d.incoming, column)))
	}
	for _, column := range peaks {
		assignments = append(assignments, fmt.Sprintf("%[1]s = CASE WHEN %[2]s > %[1]s THEN %[2]s ELSE %[1]s END", column, fmt.Sprintf(d.incoming, column)))
	}
	return d.upsert(key, assignments...)
}

// overwrite ends an INSERT that sets some columns of a row that exists.
func (d dialect) overwrite(key, columns string) string {
	var assignments []string
	for column := range strings.SplitSeq(columns, ", ") {
		assignments = append(assignments, column+" = "+fmt.Sprintf(d.incoming, column))
	}
	return d.upsert(key, assignments...)
}

func (d dialect) upsert(key string, assignments ...string) string {
	return " " + d.onConflict(key) + " " + strings.Join(assignments, ", ")
}
