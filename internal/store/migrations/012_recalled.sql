-- What memory has put beside a message for the model to read. It is apart from the message, so
-- that nothing takes it for the sender's words. A passage of another conversation, which is then
-- its origin, is erased with that.
CREATE TABLE recalled (
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  entry        INTEGER NOT NULL,
  position     INTEGER NOT NULL,
  origin       INTEGER REFERENCES conversations (id) ON DELETE CASCADE,
  source       TEXT NOT NULL,
  text         TEXT NOT NULL,
  PRIMARY KEY (conversation, entry, position)
) WITHOUT ROWID;
CREATE INDEX recalled_by_origin ON recalled (origin);

-- A home that is in use has had its first run, so its owner is offered the model in a chat.
INSERT INTO state (key, value) SELECT 'offer of search by meaning', '{"due":true}' WHERE EXISTS (SELECT 1 FROM sessions);
