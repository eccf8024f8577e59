-- Only a shared database uses stamps. The column is here so that both have the same tables.

-- +goose Up
ALTER TABLE logs ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;

CREATE TABLE bundles (
  id         BLOB NOT NULL PRIMARY KEY,
  lane_id    INTEGER NOT NULL,
  deliveries BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX bundles_by_lane ON bundles (lane_id);
