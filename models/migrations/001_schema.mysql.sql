-- The tables are described in docs/architecture.md. Times are Unix milliseconds.
-- Text is stored as bytes, since the default collations ignore case and accents.
-- DDL is not transactional here, so every statement can run again after a crash.

-- +goose NO TRANSACTION
-- +goose Up
CREATE TABLE IF NOT EXISTS settings (
  name  VARBINARY(64) NOT NULL PRIMARY KEY,
  value VARBINARY(255) NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS accounts (
  id            INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name          VARBINARY(255) NOT NULL,
  folded_name   VARBINARY(767) NOT NULL UNIQUE,
  password_hash VARBINARY(255) NOT NULL,
  created_at    BIGINT NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS api_keys (
  id         BINARY(16) NOT NULL PRIMARY KEY,
  account_id INT NOT NULL,
  hash       BINARY(32) NOT NULL,
  holder     VARBINARY(255) NOT NULL,
  scopes     VARBINARY(255) NOT NULL,
  UNIQUE (account_id, hash)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS spent_tokens (
  id         VARBINARY(64) NOT NULL PRIMARY KEY,
  expires_at BIGINT NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS event_types (
  name        VARBINARY(255) NOT NULL PRIMARY KEY,
  display     VARBINARY(255) NOT NULL,
  description MEDIUMBLOB NOT NULL,
  module      VARBINARY(255) NOT NULL,
  example     MEDIUMBLOB NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS logs (
  account_id INT NOT NULL PRIMARY KEY,
  head       BIGINT NOT NULL,
  revision   BIGINT NOT NULL,
  routing    BIGINT NOT NULL,
  erasures   BIGINT NOT NULL,
  changed_at BIGINT NOT NULL,
  deleted    BOOL NOT NULL,
  INDEX logs_by_change (changed_at)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS events (
  account_id INT NOT NULL,
  last_seq   BIGINT NOT NULL,
  first_seq  BIGINT NOT NULL,
  created_at BIGINT NOT NULL,
  heads      MEDIUMBLOB NOT NULL,
  data       MEDIUMBLOB NOT NULL,
  PRIMARY KEY (account_id, last_seq)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS tallies (
  account_id INT NOT NULL,
  block      BIGINT NOT NULL,
  name       VARBINARY(255) NOT NULL,
  events     INT NOT NULL,
  largest    INT NOT NULL,
  PRIMARY KEY (account_id, block, name)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS receipts (
  account_id INT NOT NULL,
  name       VARBINARY(600) NOT NULL,
  content    BINARY(16) NOT NULL,
  id         BINARY(16) NOT NULL,
  created_at BIGINT NOT NULL,
  PRIMARY KEY (account_id, name),
  INDEX receipts_by_age (account_id, created_at)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS lanes (
  id              BIGINT NOT NULL PRIMARY KEY,
  revision        BIGINT NOT NULL,
  epoch           BIGINT NOT NULL,
  cursor_seq      BIGINT NOT NULL,
  last_success_at BIGINT NOT NULL,
  failing_since   BIGINT NOT NULL,
  held_until      BIGINT NOT NULL,
  outage          BOOL NOT NULL,
  alerted         BOOL NOT NULL,
  last_error      BLOB NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS webhooks (
  lane_id         BIGINT NOT NULL PRIMARY KEY,
  id              VARBINARY(32) NOT NULL UNIQUE,
  holder          VARBINARY(255) NOT NULL,
  format          VARBINARY(32) NOT NULL,
  paused          BOOL NOT NULL,
  ordered         BOOL NOT NULL,
  max_batch_size  INT NOT NULL,
  batch_window_ms INT NOT NULL,
  max_concurrency INT NOT NULL,
  max_per_second  DOUBLE NOT NULL,
  created_at      BIGINT NOT NULL,
  deleted_at      BIGINT NOT NULL,
  spans           MEDIUMBLOB NOT NULL,
  description     MEDIUMBLOB NOT NULL,
  properties      MEDIUMBLOB NOT NULL,
  sealed          MEDIUMBLOB NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS replays (
  lane_id    BIGINT NOT NULL,
  id         BINARY(16) NOT NULL,
  cursor_seq BIGINT NOT NULL,
  last_seq   BIGINT NOT NULL,
  spans      MEDIUMBLOB NOT NULL,
  PRIMARY KEY (lane_id, id)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS cuts (
  id         BINARY(24) NOT NULL PRIMARY KEY,
  deliveries MEDIUMBLOB NOT NULL
) ENGINE=InnoDB;

-- The defaults are those of a first attempt that succeeded, which most rows are born from.
CREATE TABLE IF NOT EXISTS deliveries (
  account_id   INT NOT NULL,
  id           BINARY(16) NOT NULL,
  lane_id      BIGINT NOT NULL,
  state        TINYINT NOT NULL DEFAULT 1,
  due_at       BIGINT,
  scheduled_at BIGINT NOT NULL DEFAULT 0,
  step         INT NOT NULL DEFAULT 0,
  attempts     INT NOT NULL DEFAULT 1,
  attempted_at BIGINT NOT NULL DEFAULT 0,
  doubtful     BOOL NOT NULL DEFAULT 1,
  closed       BOOL NOT NULL DEFAULT 0,
  size         INT NOT NULL,
  reach        BIGINT NOT NULL,
  seqs         BLOB,
  -- A first attempt that succeeded is here, and not in attempts.
  started_at   BIGINT NOT NULL DEFAULT 0,
  status       SMALLINT NOT NULL DEFAULT 0,
  duration_ms  BIGINT NOT NULL DEFAULT 0,
  response     BLOB,
  PRIMARY KEY (account_id, id),
  INDEX deliveries_by_reach (account_id, reach),
  INDEX deliveries_by_due (lane_id, due_at, id),
  INDEX deliveries_by_state (account_id, state, id, lane_id)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS attempts (
  account_id  INT NOT NULL,
  delivery_id BINARY(16) NOT NULL,
  number      INT NOT NULL,
  started_at  BIGINT NOT NULL,
  status      INT NOT NULL,
  duration_ms BIGINT NOT NULL,
  error       BLOB NOT NULL,
  response    BLOB NOT NULL,
  PRIMARY KEY (account_id, delivery_id, number)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS payloads (
  account_id  INT NOT NULL,
  delivery_id BINARY(16) NOT NULL,
  label       VARBINARY(255) NOT NULL,
  event       VARBINARY(255) NOT NULL,
  module      VARBINARY(255) NOT NULL,
  secret_name VARBINARY(255) NOT NULL,
  sealed_url  BLOB,
  data        MEDIUMBLOB,
  PRIMARY KEY (account_id, delivery_id),
  INDEX payloads_by_label (account_id, label, delivery_id)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS secrets (
  account_id INT NOT NULL,
  name       VARBINARY(255) NOT NULL,
  module     VARBINARY(255) NOT NULL,
  changed_at BIGINT NOT NULL,
  sealed     BLOB NOT NULL,
  PRIMARY KEY (account_id, name, module)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS sources (
  account_id      INT NOT NULL,
  name            VARBINARY(255) NOT NULL,
  token           VARBINARY(64) NOT NULL UNIQUE,
  created_at      BIGINT NOT NULL,
  last_success_at BIGINT NOT NULL,
  last_refusal_at BIGINT NOT NULL,
  last_refusal    BLOB NOT NULL,
  sealed          BLOB NOT NULL,
  PRIMARY KEY (account_id, name)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS alerts (
  account_id  INT NOT NULL,
  id          BINARY(16) NOT NULL,
  lane_id     BIGINT NOT NULL,
  kind        VARBINARY(32) NOT NULL,
  webhook_id  VARBINARY(32) NOT NULL,
  occurrences BIGINT NOT NULL,
  release_at  BIGINT NOT NULL,
  due_at      BIGINT NOT NULL,
  tries       INT NOT NULL,
  taken_by    VARBINARY(255) NOT NULL,
  sent_at     BIGINT NOT NULL,
  sealed_url  BLOB NOT NULL,
  detail      BLOB NOT NULL,
  PRIMARY KEY (account_id, id),
  INDEX alerts_by_lane (lane_id, kind, release_at),
  INDEX alerts_by_due (due_at)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS stats (
  account_id  INT NOT NULL,
  holder      VARBINARY(255) NOT NULL,
  minute      BIGINT NOT NULL,
  delivered   BIGINT NOT NULL,
  failed      BIGINT NOT NULL,
  duration_ms BIGINT NOT NULL,
  PRIMARY KEY (account_id, holder, minute)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS nodes (
  id         BINARY(16) NOT NULL PRIMARY KEY,
  expires_at BIGINT NOT NULL
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS leases (
  slot    INT NOT NULL PRIMARY KEY,
  node_id BINARY(16) NOT NULL
) ENGINE=InnoDB;
