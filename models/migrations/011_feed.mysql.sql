-- A horizon is the latest event that retention has removed from an account's log. Earlier versions
-- kept none, so it starts just before the oldest event that is left.
-- A row of erasures is an erasure by condition that has not finished.
-- All statements can run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS horizons (
  account_id   INT NOT NULL PRIMARY KEY,
  seq          BIGINT NOT NULL,
  published_at BIGINT NOT NULL
) ENGINE=InnoDB;

INSERT IGNORE INTO horizons (account_id, seq, published_at)
SELECT account_id,
  COALESCE((SELECT first_seq - 1 FROM events e WHERE e.account_id = logs.account_id ORDER BY last_seq LIMIT 1), head),
  COALESCE((SELECT created_at - 1 FROM events e WHERE e.account_id = logs.account_id ORDER BY last_seq LIMIT 1), changed_at)
FROM logs WHERE NOT deleted;

DELETE FROM horizons WHERE seq = 0;

CREATE TABLE IF NOT EXISTS erasures (
  id         BINARY(16) NOT NULL PRIMARY KEY,
  account_id INT NOT NULL,
  sealed     MEDIUMBLOB NOT NULL,
  after_seq  BIGINT NOT NULL,
  last_seq   BIGINT NOT NULL,
  worked_at  BIGINT NOT NULL
) ENGINE=InnoDB;
