package models

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// A migration is for both databases unless its name says otherwise.
//
//go:embed migrations
var migrations embed.FS

// migrate applies the migrations, but for those that are for the other database.
func migrate(ctx context.Context, dialect goose.Dialect, pool *sql.DB, other string) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	foreign, err := fs.Glob(files, "*."+other+".sql")
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	provider, err := goose.NewProvider(dialect, pool, files, goose.WithExcludeNames(foreign), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrate the database: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("read the database's version: %w", err)
	}
	if stored > known {
		return fmt.Errorf("the database has version %d, newer than the %d that this waggle knows: run a newer waggle", stored, known)
	}
	return nil
}
