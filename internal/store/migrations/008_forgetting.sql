-- What an audit record of a session says, apart from the record, which has only its digest.
-- It is erased with its conversation, and the chain stays as it was.
ALTER TABLE audit ADD COLUMN detail TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;

-- The conversation in which a background command was started, and with which it ends.
ALTER TABLE background_jobs ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;

-- What is no longer recalled, since a fact was to be forgotten: one entry, or
-- else all entries of a run.
CREATE TABLE forgotten (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  entry        INTEGER NOT NULL,
  run          TEXT NOT NULL,
  forgetting   TEXT NOT NULL
);
CREATE INDEX forgotten_by_conversation ON forgotten (conversation, run, entry);
