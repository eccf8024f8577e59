-- A horizon is the latest event that retention has removed from an account's log. Earlier versions
-- kept none, so it starts just before the oldest event that is left.
-- A row of erasures is an erasure by condition that has not finished.

-- +goose Up
CREATE TABLE horizons (
  account_id   INTEGER PRIMARY KEY,
  seq          INTEGER NOT NULL,
  published_at INTEGER NOT NULL
);

INSERT INTO horizons (account_id, seq, published_at)
SELECT account_id,
  COALESCE((SELECT first_seq - 1 FROM events e WHERE e.account_id = logs.account_id ORDER BY last_seq LIMIT 1), head),
  COALESCE((SELECT created_at - 1 FROM events e WHERE e.account_id = logs.account_id ORDER BY last_seq LIMIT 1), changed_at)
FROM logs WHERE NOT deleted;

DELETE FROM horizons WHERE seq = 0;

CREATE TABLE erasures (
  id         BLOB PRIMARY KEY,
  account_id INTEGER NOT NULL,
  sealed     BLOB NOT NULL,
  after_seq  INTEGER NOT NULL,
  last_seq   INTEGER NOT NULL,
  worked_at  INTEGER NOT NULL
);
