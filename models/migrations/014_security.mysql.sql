-- Keys can expire and show their last use, changes are recorded in an audit trail, and a node says which master key it has.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file must be able to run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
SET @add_key_times = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'api_keys' AND column_name = 'expires_at'),
  'DO 0',
  'ALTER TABLE api_keys ADD COLUMN expires_at BIGINT NOT NULL DEFAULT 0, ADD COLUMN last_used_at BIGINT NOT NULL DEFAULT 0'
);
PREPARE add_key_times FROM @add_key_times;
EXECUTE add_key_times;
DEALLOCATE PREPARE add_key_times;

SET @add_key_checks = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'nodes' AND column_name = 'key_checks'),
  'DO 0',
  'ALTER TABLE nodes ADD COLUMN key_checks VARBINARY(255) NOT NULL DEFAULT '''''
);
PREPARE add_key_checks FROM @add_key_checks;
EXECUTE add_key_checks;
DEALLOCATE PREPARE add_key_checks;

-- An entry outlives its account and its key, so it has their names.
CREATE TABLE IF NOT EXISTS audit (
  id             BINARY(16) NOT NULL PRIMARY KEY,
  account_id     INT NOT NULL,
  account        VARBINARY(255) NOT NULL,
  folded_account VARBINARY(767) NOT NULL,
  via            VARBINARY(16) NOT NULL,
  key_id         BINARY(16) NOT NULL,
  key_account    VARBINARY(255) NOT NULL,
  holder         VARBINARY(255) NOT NULL,
  address        VARBINARY(255) NOT NULL,
  action         VARBINARY(64) NOT NULL,
  object         BLOB NOT NULL,
  detail         BLOB NOT NULL,
  INDEX audit_by_account (folded_account, id)
) ENGINE=InnoDB;
