-- A holder is remembered with its first key, also after that key is revoked. A key's id starts with its time.
-- Both statements can run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS holders (
  account_id INT NOT NULL,
  name       VARBINARY(255) NOT NULL,
  first_key  BINARY(16) NOT NULL,
  PRIMARY KEY (account_id, name)
) ENGINE=InnoDB;

INSERT IGNORE INTO holders (account_id, name, first_key)
SELECT account_id, holder, MIN(id) FROM api_keys GROUP BY account_id, holder;
