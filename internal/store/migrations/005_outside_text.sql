-- The latest sources of the outside text that a conversation has read, one a line.
ALTER TABLE conversations ADD COLUMN outside TEXT NOT NULL DEFAULT '';

-- The outside text that is the reason for a question.
ALTER TABLE approvals ADD COLUMN outside TEXT NOT NULL DEFAULT '';

-- A file or folder that was written after outside text. An empty source vouches for it.
CREATE TABLE origins (
  agent  TEXT NOT NULL,
  person TEXT NOT NULL,
  name   TEXT NOT NULL,
  source TEXT NOT NULL,
  PRIMARY KEY (agent, person, name)
);
