CREATE TABLE IF NOT EXISTS waggle_outbox (
  id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY,

  account VARCHAR(255) NOT NULL COMMENT 'The username of the account in waggle',
  event VARCHAR(100) NOT NULL COMMENT 'An event type, such as order.updated',
  data LONGTEXT NOT NULL COMMENT 'A JSON object. The type JSON would reorder its members and respell its numbers',
  module VARCHAR(255) NULL COMMENT 'Optional',
  idempotency_key VARCHAR(255) NOT NULL DEFAULT (HEX(RANDOM_BYTES(16))) COMMENT 'Optional',

  refused BOOLEAN NOT NULL DEFAULT FALSE COMMENT 'Set by waggle outbox. Reset it to have the row tried again',
  reason TEXT NULL COMMENT 'Why the row was refused',
  created_at DATETIME(6) NOT NULL DEFAULT (UTC_TIMESTAMP(6)),
  account_key VARCHAR(255) AS (LOWER(TRIM(account))) STORED,
  data_bytes INT UNSIGNED AS (OCTET_LENGTH(data)) STORED,

  KEY waiting (refused, account_key, id, data_bytes, created_at)
) ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;
