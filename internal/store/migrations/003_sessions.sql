ALTER TABLE sessions ADD COLUMN label TEXT NOT NULL DEFAULT '';
ALTER TABLE sessions ADD COLUMN metadata TEXT NOT NULL DEFAULT '{}';
-- What /queue has set.
ALTER TABLE sessions ADD COLUMN queue TEXT NOT NULL DEFAULT '{}';
CREATE INDEX sessions_by_activity ON sessions (updated_at);

-- The request of a follower has become part of its leader's turn, and ends with it.
ALTER TABLE inbox ADD COLUMN leader TEXT NOT NULL DEFAULT '';
CREATE INDEX inbox_followers ON inbox (leader) WHERE leader <> '';

-- How a conversation is shortened for the model. The newest row counts; no entry is changed.
CREATE TABLE checkpoints (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  through      INTEGER NOT NULL,
  body         TEXT NOT NULL,
  created_at   INTEGER NOT NULL
);
CREATE INDEX checkpoints_by_conversation ON checkpoints (conversation, through);
