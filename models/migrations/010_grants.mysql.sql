-- A holder's grant, and a webhook's Only and Omit. Both are JSON, and empty where all data stays.
-- Holders that exist keep the account's limit of 1,000 webhooks. A direct send names the holder that made it.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file must be able to run again after a crash.

-- +goose Up
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'holders' AND column_name = 'terms'),
  'DO 0',
  'ALTER TABLE holders
    ADD COLUMN terms MEDIUMBLOB NOT NULL,
    ADD COLUMN alert_to BLOB NOT NULL,
    ADD COLUMN max_webhooks INT NOT NULL DEFAULT 1000'
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'webhooks' AND column_name = 'kept_fields'),
  'DO 0',
  'ALTER TABLE webhooks ADD COLUMN kept_fields MEDIUMBLOB NOT NULL'
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'payloads' AND column_name = 'sender'),
  'DO 0',
  'ALTER TABLE payloads ADD COLUMN sender VARBINARY(255) NOT NULL DEFAULT '''''
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

DEALLOCATE PREPARE add_columns;
