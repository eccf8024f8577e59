-- A log's stamp tells a node whether what it remembers of the account still holds.
-- The column is added only if it is missing, so this can run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'logs' AND column_name = 'stamp'),
  'DO 0',
  'ALTER TABLE logs ADD COLUMN stamp BIGINT NOT NULL DEFAULT 0'
);
PREPARE add_column FROM @statement;
EXECUTE add_column;
DEALLOCATE PREPARE add_column;

CREATE TABLE IF NOT EXISTS bundles (
  id         BINARY(16) NOT NULL PRIMARY KEY,
  lane_id    BIGINT NOT NULL,
  deliveries MEDIUMBLOB NOT NULL,
  INDEX bundles_by_lane (lane_id)
) ENGINE=InnoDB;
