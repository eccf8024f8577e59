-- Only a shared database uses stamps. The column is here so that both have the same tables.
-- A lane's bundle lists its deliveries that have no row yet, and a log has the tallies of its last block.

-- +goose Up
ALTER TABLE logs ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;
ALTER TABLE logs ADD COLUMN latest_tallies BLOB NOT NULL DEFAULT x'';
ALTER TABLE lanes ADD COLUMN bundle BLOB;
