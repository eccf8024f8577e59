-- An account's limit of events, a webhook's name, and what the overview of all accounts needs.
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

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'nodes' AND column_name = 'host'),
  'DO 0',
  'ALTER TABLE nodes ADD COLUMN host VARBINARY(255) NOT NULL DEFAULT '''''
);
PREPARE alter_table FROM @statement;
EXECUTE alter_table;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = 'stats' AND index_name = 'stats_by_minute'),
  'DO 0',
  'ALTER TABLE stats ADD INDEX stats_by_minute (holder, minute, account_id, events, delivered, failed)'
);
PREPARE alter_table FROM @statement;
EXECUTE alter_table;

DEALLOCATE PREPARE alter_table;
