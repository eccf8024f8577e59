-- A node of the first version looks at the schema only when it starts, so one that
-- was frozen or cut off during an upgrade would go on working afterwards. Without
-- these four columns it can hold no lease, read or write no log, accept no
-- credentials, send no alert and pass no health check.
-- This migration runs before 003: see migrate.go.
--
-- Each column is renamed only if it is still there, so this can run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'nodes' AND column_name = 'expires_at'),
  'ALTER TABLE nodes RENAME COLUMN expires_at TO alive_until',
  'DO 0'
);
PREPARE rename_column FROM @statement;
EXECUTE rename_column;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'logs' AND column_name = 'routing'),
  'ALTER TABLE logs RENAME COLUMN routing TO routing_revision',
  'DO 0'
);
PREPARE rename_column FROM @statement;
EXECUTE rename_column;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'accounts' AND column_name = 'name'),
  'ALTER TABLE accounts RENAME COLUMN name TO username',
  'DO 0'
);
PREPARE rename_column FROM @statement;
EXECUTE rename_column;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'settings' AND column_name = 'value'),
  'ALTER TABLE settings RENAME COLUMN value TO content',
  'DO 0'
);
PREPARE rename_column FROM @statement;
EXECUTE rename_column;

DEALLOCATE PREPARE rename_column;
