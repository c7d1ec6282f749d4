-- What is known of a person, under the user whose name their sessions and files have.
CREATE TABLE profiles (
  user_id TEXT PRIMARY KEY,
  body    TEXT NOT NULL
) WITHOUT ROWID;

-- The direct chat of the person whom a sender has proved to be too.
ALTER TABLE pairings ADD COLUMN same_as TEXT NOT NULL DEFAULT '{}';

-- Codes that let a new person in, or another chat of a known one. Only their hashes are kept.
CREATE TABLE invitations (
  hash       TEXT PRIMARY KEY,
  body       TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- Messages with buttons, other than approvals.
CREATE TABLE choices (
  id           TEXT PRIMARY KEY,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  run          TEXT NOT NULL,
  channel      TEXT NOT NULL,
  account      TEXT NOT NULL,
  chat         TEXT NOT NULL,
  user_id      TEXT NOT NULL,
  body         TEXT NOT NULL,
  -- The command of the first button, by which the message is known when it has arrived.
  command      TEXT NOT NULL UNIQUE,
  message      TEXT NOT NULL DEFAULT '',
  -- In a chat without buttons, the reply that picks the first option, for as long as one does.
  first_number INTEGER NOT NULL,
  answer       TEXT NOT NULL DEFAULT '',
  created_at   INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX choices_by_conversation ON choices (conversation);
CREATE INDEX choices_by_age ON choices (created_at);
CREATE INDEX choices_numbered ON choices (channel, account, chat) WHERE first_number > 0;
