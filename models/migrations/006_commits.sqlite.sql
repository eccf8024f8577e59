-- Only a shared database uses stamps. The column is here so that both have the same tables.
-- Only a shared database is asked which logs have just changed.
-- A lane's bundle lists its deliveries that have no row yet.

-- +goose Up
ALTER TABLE logs ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;
DROP INDEX logs_by_change;
ALTER TABLE lanes ADD COLUMN bundle BLOB;
