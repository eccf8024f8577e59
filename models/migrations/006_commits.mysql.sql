-- A log's stamp tells a node whether what it remembers of the account still holds.
-- An index on whole seconds changes less often than one on changed_at.
-- A lane's bundle lists its deliveries that have no row yet, and a log has the tallies of its last block.
-- Each column is added only if it is missing, so this can run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'logs' AND column_name = 'stamp'),
  'DO 0',
  'ALTER TABLE logs
    ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN latest_tallies VARBINARY(1000) NOT NULL DEFAULT '''',
    ADD COLUMN changed_second BIGINT AS (changed_at DIV 1000) STORED,
    DROP INDEX logs_by_change,
    ADD INDEX logs_by_second (changed_second)'
);
PREPARE add_column FROM @statement;
EXECUTE add_column;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'lanes' AND column_name = 'bundle'),
  'DO 0',
  'ALTER TABLE lanes ADD COLUMN bundle MEDIUMBLOB'
);
PREPARE add_column FROM @statement;
EXECUTE add_column;

DEALLOCATE PREPARE add_column;
