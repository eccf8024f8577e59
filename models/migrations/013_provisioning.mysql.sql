-- An account's limit of events, and a webhook's name.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file must be able to run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'accounts' AND column_name = 'max_events_per_second'),
  'DO 0',
  'ALTER TABLE accounts ADD COLUMN max_events_per_second INT NOT NULL DEFAULT 0'
);
PREPARE alter_table FROM @statement;
EXECUTE alter_table;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'webhooks' AND column_name = 'name'),
  'DO 0',
  'ALTER TABLE webhooks ADD COLUMN name VARBINARY(255) NOT NULL DEFAULT '''''
);
PREPARE alter_table FROM @statement;
EXECUTE alter_table;

DEALLOCATE PREPARE alter_table;
