-- +goose Up
-- For each channel that does not have an alert yet, this column says why, as JSON.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file must be able to run again after a crash.
SET @add_failures = IF(
  EXISTS (SELECT 1 FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = 'alerts' AND column_name = 'failures'),
  'DO 0',
  'ALTER TABLE alerts ADD COLUMN failures BLOB NOT NULL'
);
PREPARE add_failures FROM @add_failures;
EXECUTE add_failures;
DEALLOCATE PREPARE add_failures;
