-- The messages in which replies have arrived, so that the model can change them. The parts of
-- one reply share its name.
CREATE TABLE sent_messages (
  id         INTEGER PRIMARY KEY,
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  chat       TEXT NOT NULL,
  thread     TEXT NOT NULL,
  name       TEXT NOT NULL,
  message    TEXT NOT NULL,
  created_at INTEGER NOT NULL
);
CREATE INDEX sent_messages_by_chat ON sent_messages (chat, id);
