-- A holder's grant, and a webhook's Only and Omit. Both are JSON, and empty where all data stays.
-- Holders that exist keep the account's limit of 1,000 webhooks. A direct send names the holder that made it.

-- +goose Up
ALTER TABLE holders ADD COLUMN terms TEXT NOT NULL DEFAULT '';
ALTER TABLE holders ADD COLUMN alert_to TEXT NOT NULL DEFAULT '';
ALTER TABLE holders ADD COLUMN max_webhooks INTEGER NOT NULL DEFAULT 1000;
ALTER TABLE webhooks ADD COLUMN kept_fields TEXT NOT NULL DEFAULT '';
ALTER TABLE payloads ADD COLUMN sender TEXT NOT NULL DEFAULT '';
