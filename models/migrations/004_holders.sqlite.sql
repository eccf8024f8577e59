-- A holder is remembered with its first key, also after that key is revoked. A key's id starts with its time.

-- +goose Up
CREATE TABLE holders (
  account_id INTEGER NOT NULL,
  name       TEXT NOT NULL,
  first_key  BLOB NOT NULL,
  PRIMARY KEY (account_id, name)
);

INSERT INTO holders (account_id, name, first_key)
SELECT account_id, holder, MIN(id) FROM api_keys GROUP BY account_id, holder;
