-- What a lane needs to tell a bad event from a dead receiver. docs/architecture.md describes the columns.

-- +goose Up
ALTER TABLE deliveries ADD COLUMN claim INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN last_failure INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN rejections INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN isolated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN half INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN url_key INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN repairs INTEGER NOT NULL DEFAULT 0;
ALTER TABLE lanes ADD COLUMN learnt TEXT NOT NULL DEFAULT '';
ALTER TABLE webhooks ADD COLUMN pause_reason TEXT NOT NULL DEFAULT '';
ALTER TABLE stats ADD COLUMN events INTEGER NOT NULL DEFAULT 0;

CREATE TABLE skips (
  account_id INTEGER NOT NULL,
  last_seq   INTEGER NOT NULL,
  id         BLOB NOT NULL,
  lane_id    INTEGER NOT NULL,
  after_seq  INTEGER NOT NULL,
  erased     INTEGER NOT NULL,
  spans      TEXT NOT NULL,
  PRIMARY KEY (account_id, last_seq, id)
);
