-- Keys can expire and show their last use, and changes are recorded in an audit trail.

-- +goose Up
ALTER TABLE api_keys ADD COLUMN expires_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE api_keys ADD COLUMN last_used_at INTEGER NOT NULL DEFAULT 0;

-- An entry outlives its account and its key, so it has their names.
CREATE TABLE audit (
  id             BLOB NOT NULL PRIMARY KEY,
  account_id     INTEGER NOT NULL,
  account        TEXT NOT NULL,
  folded_account TEXT NOT NULL,
  via            TEXT NOT NULL,
  key_id         BLOB NOT NULL,
  key_account    TEXT NOT NULL,
  holder         TEXT NOT NULL,
  address        TEXT NOT NULL,
  action         TEXT NOT NULL,
  object         TEXT NOT NULL,
  detail         TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX audit_by_account ON audit (folded_account, id);
