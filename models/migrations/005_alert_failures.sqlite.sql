-- +goose Up
-- For each channel that does not have an alert yet, this column says why, as JSON.
ALTER TABLE alerts ADD COLUMN failures TEXT NOT NULL DEFAULT '';
