-- The owner's paired devices. token_hash is '' until the device has collected its
-- first token, and 'revoked' once that is withdrawn.
CREATE TABLE devices (
  id           TEXT PRIMARY KEY,
  profile      TEXT NOT NULL,
  token_hash   TEXT NOT NULL,
  approved_at  INTEGER NOT NULL,
  last_seen_at INTEGER
);

-- Devices that ask to be paired.
CREATE TABLE device_requests (
  code       TEXT PRIMARY KEY,
  device     TEXT NOT NULL UNIQUE,
  profile    TEXT NOT NULL,
  created_at INTEGER NOT NULL
);
