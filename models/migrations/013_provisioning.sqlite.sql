-- An account's limit of events, and a webhook's name.

-- +goose Up
ALTER TABLE accounts ADD COLUMN max_events_per_second INTEGER NOT NULL DEFAULT 0;
ALTER TABLE webhooks ADD COLUMN name TEXT NOT NULL DEFAULT '';
