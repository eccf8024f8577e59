package models

import (
	"fmt"
	"strings"

	"gorm.io/gorm"
)

// dialect has everything in which the queries for SQLite and MySQL differ.
type dialect struct {
	shared bool
	// forUpdate ends a SELECT that locks its rows.
	forUpdate string
	// indexHint is the format of the hint that follows a table's name to force an index. Its argument is the index's name.
	indexHint string
	// deliveriesKey is the name of the index that is the primary key of deliveries.
	deliveriesKey string
	// finishedIndex has the deliveries that are not due, by lane and id.
	finishedIndex string
	// onConflict returns the clause that starts the assignments of an upsert, given the table's key.
	onConflict func(key string) string
	// incoming is the format of the expression for the value that an upsert tried to insert. Its argument is the column's name.
	incoming string
	// transient reports whether a transaction was rolled back and may succeed if run again.
	transient func(error) bool
	// rejected reports whether the database refused a value. One job of a
	// group commit is then at fault, and the others can commit without it.
	rejected func(error) bool
}

// indexed queries deliveries through one index. The planners' statistics are of
// no use for a table whose pending part changes by the second.
func (d dialect) indexed(db *gorm.DB, index string) *gorm.DB {
	return db.Table("deliveries " + d.using(index))
}

// using returns the hint that follows a table's name to have it read through one index.
func (d dialect) using(index string) string { return fmt.Sprintf(d.indexHint, index) }

// inThisOrder returns the JOIN keyword that makes the planner read a table after those before it.
func (d dialect) inThisOrder() string {
	if d.shared {
		return "STRAIGHT_JOIN"
	}
	return "CROSS JOIN"
}

// partialByState is what a query that names one state must add to use the index deliveries_by_state.
func (d dialect) partialByState() string {
	if d.shared {
		return ""
	}
	return " AND " + notDelivered
}

// newestOfEachAccount selects each account with the greatest id among some deliveries, using one
// index lookup for each account. MySQL does that for a grouped MAX. SQLite would read all rows,
// so it gets a subquery for each account, which gives NULL if the account has no such delivery.
func (d dialect) newestOfEachAccount(db, deliveries *gorm.DB) *gorm.DB {
	if d.shared {
		newest := deliveries.Select("account_id, MAX(id) AS id").Group("account_id")
		return db.Raw("SELECT account_id, id FROM (?) AS newest JOIN logs USING (account_id) WHERE NOT deleted", newest)
	}
	newest := deliveries.Select("id").Where("account_id = logs.account_id").Order("id DESC").Limit(1)
	return db.Raw("SELECT account_id, (?) FROM logs WHERE NOT deleted", newest)
}

// byPrimaryKey returns the hint that follows the name of a table whose rows are locked by their keys. Without it, MySQL would scan the
// table when the keys are most of it, and wait for the locks of other rows.
func (d dialect) byPrimaryKey() string {
	if d.shared {
		return " FORCE INDEX (PRIMARY)"
	}
	return ""
}

// accumulate returns the end of an INSERT for the case that the row exists: the columns in sums are added to, and those in peaks keep the
// greater value.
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

// overwrite returns the end of an INSERT that replaces the given columns if the row exists.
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
