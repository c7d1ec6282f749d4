-- The latest sources of the outside text that a conversation has read, one a line.
ALTER TABLE conversations ADD COLUMN outside TEXT NOT NULL DEFAULT '';

-- The outside text that is the reason for a question.
ALTER TABLE approvals ADD COLUMN outside TEXT NOT NULL DEFAULT '';

-- A file or folder that was written after outside text. An empty source vouches for a file.
CREATE TABLE origins (
  name   TEXT PRIMARY KEY,
  source TEXT NOT NULL
) WITHOUT ROWID;
