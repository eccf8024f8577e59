-- An account's limit of events, a webhook's name, and what the overview of all accounts needs.

-- +goose Up
ALTER TABLE accounts ADD COLUMN max_events_per_second INTEGER NOT NULL DEFAULT 0;
ALTER TABLE webhooks ADD COLUMN name TEXT NOT NULL DEFAULT '';
CREATE INDEX stats_by_minute ON stats (minute, account_id, holder, events, delivered, failed) WHERE holder = '';
