-- Only a shared database uses stamps. The column is here so that both have the same tables.

-- +goose Up
ALTER TABLE logs ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN bundle BLOB;
