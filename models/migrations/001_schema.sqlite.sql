-- The tables are described in docs/architecture.md. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE settings (
  name  TEXT NOT NULL PRIMARY KEY,
  value TEXT NOT NULL
);

-- AUTOINCREMENT, so that a new account never inherits a deleted one's rows.
CREATE TABLE accounts (
  id            INTEGER PRIMARY KEY AUTOINCREMENT,
  name          TEXT NOT NULL,
  folded_name   TEXT NOT NULL UNIQUE,
  password_hash TEXT NOT NULL,
  created_at    INTEGER NOT NULL
);

CREATE TABLE api_keys (
  id         BLOB NOT NULL PRIMARY KEY,
  account_id INTEGER NOT NULL,
  hash       BLOB NOT NULL,
  holder     TEXT NOT NULL,
  scopes     TEXT NOT NULL,
  UNIQUE (account_id, hash)
);

CREATE TABLE spent_tokens (
  id         TEXT NOT NULL PRIMARY KEY,
  expires_at INTEGER NOT NULL
);

CREATE TABLE event_types (
  name        TEXT NOT NULL PRIMARY KEY,
  display     TEXT NOT NULL,
  description TEXT NOT NULL,
  module      TEXT NOT NULL,
  example     TEXT NOT NULL
);

CREATE TABLE logs (
  account_id INTEGER PRIMARY KEY,
  head       INTEGER NOT NULL,
  revision   INTEGER NOT NULL,
  routing    INTEGER NOT NULL,
  erasures   INTEGER NOT NULL,
  changed_at INTEGER NOT NULL,
  deleted    INTEGER NOT NULL
);

-- With a rowid, since large rows would overflow the pages of an index.
CREATE TABLE events (
  account_id INTEGER NOT NULL,
  last_seq   INTEGER NOT NULL,
  first_seq  INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  heads      BLOB NOT NULL,
  data       BLOB NOT NULL,
  PRIMARY KEY (account_id, last_seq)
);

CREATE TABLE tallies (
  account_id INTEGER NOT NULL,
  block      INTEGER NOT NULL,
  name       TEXT NOT NULL,
  events     INTEGER NOT NULL,
  largest    INTEGER NOT NULL,
  PRIMARY KEY (account_id, block, name)
) WITHOUT ROWID;

CREATE TABLE receipts (
  account_id INTEGER NOT NULL,
  name       TEXT NOT NULL,
  content    BLOB NOT NULL,
  id         BLOB NOT NULL,
  created_at INTEGER NOT NULL,
  PRIMARY KEY (account_id, name)
) WITHOUT ROWID;
CREATE INDEX receipts_by_age ON receipts (account_id, created_at);

CREATE TABLE lanes (
  id              INTEGER PRIMARY KEY,
  revision        INTEGER NOT NULL,
  epoch           INTEGER NOT NULL,
  cursor_seq      INTEGER NOT NULL,
  last_success_at INTEGER NOT NULL,
  failing_since   INTEGER NOT NULL,
  held_until      INTEGER NOT NULL,
  outage          INTEGER NOT NULL,
  alerted         INTEGER NOT NULL,
  last_error      TEXT NOT NULL
);

CREATE TABLE webhooks (
  lane_id         INTEGER PRIMARY KEY,
  id              TEXT NOT NULL UNIQUE,
  holder          TEXT NOT NULL,
  format          TEXT NOT NULL,
  paused          INTEGER NOT NULL,
  ordered         INTEGER NOT NULL,
  max_batch_size  INTEGER NOT NULL,
  batch_window_ms INTEGER NOT NULL,
  max_concurrency INTEGER NOT NULL,
  max_per_second  REAL NOT NULL,
  created_at      INTEGER NOT NULL,
  deleted_at      INTEGER NOT NULL,
  spans           TEXT NOT NULL,
  description     TEXT NOT NULL,
  properties      TEXT NOT NULL,
  sealed          BLOB NOT NULL
);

CREATE TABLE replays (
  lane_id    INTEGER NOT NULL,
  id         BLOB NOT NULL,
  cursor_seq INTEGER NOT NULL,
  last_seq   INTEGER NOT NULL,
  spans      TEXT NOT NULL,
  PRIMARY KEY (lane_id, id)
);

CREATE TABLE cuts (
  id         BLOB NOT NULL PRIMARY KEY,
  deliveries BLOB NOT NULL
) WITHOUT ROWID;

-- The defaults are those of a first attempt that succeeded, which most rows are born from.
CREATE TABLE deliveries (
  account_id   INTEGER NOT NULL,
  id           BLOB NOT NULL,
  lane_id      INTEGER NOT NULL,
  state        INTEGER NOT NULL DEFAULT 1,
  due_at       INTEGER,
  scheduled_at INTEGER NOT NULL DEFAULT 0,
  step         INTEGER NOT NULL DEFAULT 0,
  attempts     INTEGER NOT NULL DEFAULT 1,
  attempted_at INTEGER NOT NULL DEFAULT 0,
  doubtful     INTEGER NOT NULL DEFAULT 1,
  closed       INTEGER NOT NULL DEFAULT 0,
  size         INTEGER NOT NULL,
  reach        INTEGER NOT NULL,
  seqs         BLOB,
  -- A first attempt that succeeded is here, and not in attempts.
  started_at   INTEGER NOT NULL DEFAULT 0,
  status       INTEGER NOT NULL DEFAULT 0,
  duration_ms  INTEGER NOT NULL DEFAULT 0,
  response     TEXT,
  PRIMARY KEY (account_id, id)
) WITHOUT ROWID;
CREATE INDEX deliveries_finished ON deliveries (lane_id, id) WHERE due_at IS NULL;
CREATE INDEX deliveries_by_reach ON deliveries (account_id, reach);
CREATE INDEX deliveries_by_due ON deliveries (lane_id, due_at, id) WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_state ON deliveries (account_id, state, id, lane_id) WHERE state <> 1;

CREATE TABLE attempts (
  account_id  INTEGER NOT NULL,
  delivery_id BLOB NOT NULL,
  number      INTEGER NOT NULL,
  started_at  INTEGER NOT NULL,
  status      INTEGER NOT NULL,
  duration_ms INTEGER NOT NULL,
  error       TEXT NOT NULL,
  response    TEXT NOT NULL,
  PRIMARY KEY (account_id, delivery_id, number)
) WITHOUT ROWID;

CREATE TABLE payloads (
  account_id  INTEGER NOT NULL,
  delivery_id BLOB NOT NULL,
  label       TEXT NOT NULL,
  event       TEXT NOT NULL,
  module      TEXT NOT NULL,
  secret_name TEXT NOT NULL,
  sealed_url  BLOB,
  data        BLOB,
  PRIMARY KEY (account_id, delivery_id)
);
CREATE INDEX payloads_by_label ON payloads (account_id, label, delivery_id);

CREATE TABLE secrets (
  account_id INTEGER NOT NULL,
  name       TEXT NOT NULL,
  module     TEXT NOT NULL,
  changed_at INTEGER NOT NULL,
  sealed     BLOB NOT NULL,
  PRIMARY KEY (account_id, name, module)
);

CREATE TABLE sources (
  account_id      INTEGER NOT NULL,
  name            TEXT NOT NULL,
  token           TEXT NOT NULL UNIQUE,
  created_at      INTEGER NOT NULL,
  last_success_at INTEGER NOT NULL,
  last_refusal_at INTEGER NOT NULL,
  last_refusal    TEXT NOT NULL,
  sealed          BLOB NOT NULL,
  PRIMARY KEY (account_id, name)
);

CREATE TABLE alerts (
  account_id  INTEGER NOT NULL,
  id          BLOB NOT NULL,
  lane_id     INTEGER NOT NULL,
  kind        TEXT NOT NULL,
  webhook_id  TEXT NOT NULL,
  occurrences INTEGER NOT NULL,
  release_at  INTEGER NOT NULL,
  due_at      INTEGER NOT NULL,
  tries       INTEGER NOT NULL,
  taken_by    TEXT NOT NULL,
  sent_at     INTEGER NOT NULL,
  sealed_url  BLOB NOT NULL,
  detail      TEXT NOT NULL,
  PRIMARY KEY (account_id, id)
);
CREATE INDEX alerts_by_lane ON alerts (lane_id, kind, release_at);
CREATE INDEX alerts_by_due ON alerts (due_at);

CREATE TABLE stats (
  account_id  INTEGER NOT NULL,
  holder      TEXT NOT NULL,
  minute      INTEGER NOT NULL,
  delivered   INTEGER NOT NULL,
  failed      INTEGER NOT NULL,
  duration_ms INTEGER NOT NULL,
  PRIMARY KEY (account_id, holder, minute)
) WITHOUT ROWID;
