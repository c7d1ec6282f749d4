-- The messages that put an approval's question to a chat. Each is kept until its answer is queued.
CREATE TABLE approval_copies (
  approval  TEXT NOT NULL REFERENCES approvals (id) ON DELETE CASCADE,
  channel   TEXT NOT NULL,
  account   TEXT NOT NULL,
  chat      TEXT NOT NULL,
  thread    TEXT NOT NULL,
  reader    TEXT NOT NULL,
  on_behalf TEXT NOT NULL,
  -- delivery is NULL once the chat has the question. message is then its id, if it can be edited.
  delivery  INTEGER REFERENCES outbox (id) ON DELETE CASCADE,
  message   TEXT NOT NULL DEFAULT '',
  -- Once there is an answer: the text that replaces the question, and the one that follows it otherwise.
  answer    TEXT NOT NULL DEFAULT '',
  follow_up TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (approval, channel, account, chat)
);
CREATE INDEX approval_copies_by_delivery ON approval_copies (delivery);
