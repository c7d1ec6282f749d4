-- Times are Unix milliseconds.

-- A session is a line of conversation. A reset starts its next generation.
CREATE TABLE sessions (
  key        TEXT PRIMARY KEY,
  agent      TEXT NOT NULL,
  user_id    TEXT NOT NULL,
  generation INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
);

-- A conversation is one generation of a session, and one mirror file.
CREATE TABLE conversations (
  id             INTEGER PRIMARY KEY AUTOINCREMENT,
  uuid           TEXT NOT NULL,
  session        TEXT NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
  generation     INTEGER NOT NULL,
  created_at     INTEGER NOT NULL,
  last_entry     INTEGER NOT NULL DEFAULT 0,
  mirrored_entry INTEGER NOT NULL DEFAULT 0,
  mirror_stamp   TEXT NOT NULL DEFAULT '',
  UNIQUE (session, generation)
);
CREATE INDEX conversations_unmirrored ON conversations (id) WHERE last_entry > mirrored_entry;

-- History, append-only. A running turn's entries are its journal.
CREATE TABLE entries (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  run          TEXT NOT NULL,
  message      TEXT NOT NULL,
  created_at   INTEGER NOT NULL
);
CREATE INDEX entries_by_conversation ON entries (conversation, id);

-- Calls with effects that have begun, by assistant message and position in it.
CREATE TABLE started_calls (
  entry    INTEGER NOT NULL REFERENCES entries (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  PRIMARY KEY (entry, position)
);

-- Every accepted message. A finished row stays, so that a redelivery is known.
CREATE TABLE inbox (
  id           INTEGER PRIMARY KEY,
  run          TEXT NOT NULL UNIQUE,
  session      TEXT NOT NULL,
  conversation INTEGER NOT NULL DEFAULT 0,
  request      TEXT NOT NULL DEFAULT '',
  status       TEXT NOT NULL,
  fence        INTEGER NOT NULL DEFAULT 0,
  stalls       INTEGER NOT NULL DEFAULT 0,
  stop         INTEGER NOT NULL DEFAULT 0,
  reply        TEXT NOT NULL DEFAULT '',
  usage        TEXT NOT NULL DEFAULT '{}',
  created_at   INTEGER NOT NULL,
  finished_at  INTEGER
);
CREATE INDEX inbox_open ON inbox (session, id) WHERE finished_at IS NULL;

-- Replies that a chat has yet to confirm, and those that it refused for good.
CREATE TABLE outbox (
  id         INTEGER PRIMARY KEY,
  run        TEXT NOT NULL,
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  chat       TEXT NOT NULL,
  thread     TEXT NOT NULL,
  reply      TEXT NOT NULL,
  unsent     TEXT NOT NULL DEFAULT '[]',
  in_flight  INTEGER NOT NULL DEFAULT 1,
  error      TEXT NOT NULL DEFAULT '',
  created_at INTEGER NOT NULL,
  failed_at  INTEGER
);
CREATE INDEX outbox_open ON outbox (channel, account, chat, id) WHERE failed_at IS NULL;

-- Senders who asked to be let in. Approval gives them a role.
CREATE TABLE pairings (
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  sender     TEXT NOT NULL,
  name       TEXT NOT NULL,
  chat       TEXT NOT NULL,
  code       TEXT NOT NULL UNIQUE,
  role       TEXT NOT NULL DEFAULT '',
  created_at INTEGER NOT NULL,
  PRIMARY KEY (channel, account, sender)
);
