package models

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"
)

// ReadOnlyExpression is SQL that is true on a replica.
const ReadOnlyExpression = readOnlyExpression

// ForeignDatabase is a MySQL database that is not waggle's own, such as the one with an application's outbox.
// It is reached with the same URL options and session settings.
type ForeignDatabase struct {
	connector driver.Connector
	name      string
}

// ParseForeignDatabase reads a mysql:// URL. Its errors never quote the password.
func ParseForeignDatabase(url string) (ForeignDatabase, error) {
	config, err := parseMySQL(url)
	if err != nil {
		return ForeignDatabase{}, err
	}
	config.InterpolateParams = true
	config.ParseTime = false
	config.Timeout = cmp.Or(config.Timeout, 3*time.Second)
	config.Logger = &mysql.NopLogger{}
	plain, err := mysql.NewConnector(config)
	if err != nil {
		return ForeignDatabase{}, fmt.Errorf("the database URL's options: %w", err)
	}
	return ForeignDatabase{connector: connector{Connector: plain}, name: config.Addr + "/" + config.DBName}, nil
}

// String names the database without its credentials.
func (d ForeignDatabase) String() string { return d.name }

// Open returns a new pool of connections, which the caller must close.
func (d ForeignDatabase) Open(size int) *sql.DB {
	pool := sql.OpenDB(d.connector)
	sizePool(pool, size)
	return pool
}
