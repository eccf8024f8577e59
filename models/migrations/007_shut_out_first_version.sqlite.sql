-- The MySQL file of this number says why. The tables that both databases have keep the same columns.

-- +goose Up
ALTER TABLE logs RENAME COLUMN routing TO routing_revision;
ALTER TABLE accounts RENAME COLUMN name TO username;
ALTER TABLE settings RENAME COLUMN value TO content;
