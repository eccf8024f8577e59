-- What a lane needs to tell a bad event from a dead receiver. docs/architecture.md describes the columns.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file must be able to run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'deliveries' AND column_name = 'claim'),
  'DO 0',
  'ALTER TABLE deliveries
    ADD COLUMN claim BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN last_failure BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN rejections INT NOT NULL DEFAULT 0,
    ADD COLUMN isolated BOOL NOT NULL DEFAULT 0,
    ADD COLUMN half BOOL NOT NULL DEFAULT 0,
    ADD COLUMN url_key INT UNSIGNED NOT NULL DEFAULT 0'
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'lanes' AND column_name = 'repairs'),
  'DO 0',
  'ALTER TABLE lanes
    ADD COLUMN repairs BIGINT NOT NULL DEFAULT 0,
    ADD COLUMN learnt BLOB NOT NULL'
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'webhooks' AND column_name = 'pause_reason'),
  'DO 0',
  'ALTER TABLE webhooks
    ADD COLUMN pause_reason VARBINARY(32) NOT NULL DEFAULT '''''
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

SET @statement = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'stats' AND column_name = 'events'),
  'DO 0',
  'ALTER TABLE stats
    ADD COLUMN events BIGINT NOT NULL DEFAULT 0'
);
PREPARE add_columns FROM @statement;
EXECUTE add_columns;

DEALLOCATE PREPARE add_columns;

CREATE TABLE IF NOT EXISTS skips (
  account_id INT NOT NULL,
  last_seq   BIGINT NOT NULL,
  id         BINARY(16) NOT NULL,
  lane_id    BIGINT NOT NULL,
  after_seq  BIGINT NOT NULL,
  erased     BOOL NOT NULL,
  spans      MEDIUMBLOB NOT NULL,
  PRIMARY KEY (account_id, last_seq, id)
) ENGINE=InnoDB;
