-- People's finished turns that nothing has been learned from yet. Those of one speaker in one
-- conversation are learned from together, once the last of them is due.
CREATE TABLE unlearned (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  speaker      TEXT NOT NULL,
  run          TEXT NOT NULL,
  authority    TEXT NOT NULL,
  created_at   INTEGER NOT NULL,
  due_at       INTEGER NOT NULL,
  -- Until when one node has the turn to itself.
  held_until   INTEGER NOT NULL DEFAULT 0,
  -- How many of the model's answers were of no use.
  misses       INTEGER NOT NULL DEFAULT 0,
  -- What the model has answered about this turn and later ones, until that is in the notes.
  lesson       TEXT NOT NULL DEFAULT ''
);
CREATE INDEX unlearned_by_conversation ON unlearned (conversation, speaker, due_at);
CREATE INDEX unlearned_by_due ON unlearned (due_at);

-- The conversation that a line of a note came from. The line is known by its digest alone.
CREATE TABLE fact_sources (
  notes        TEXT NOT NULL,
  digest       TEXT NOT NULL,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  speaker      TEXT NOT NULL,
  how          TEXT NOT NULL,
  channel      TEXT NOT NULL,
  said_at      INTEGER NOT NULL,
  PRIMARY KEY (notes, digest)
) WITHOUT ROWID;
CREATE INDEX fact_sources_by_conversation ON fact_sources (conversation);

-- Skills that were proposed to a person. One that is answered has no text, and keeps its name
-- from being proposed again.
CREATE TABLE skill_proposals (
  agent        TEXT NOT NULL,
  person       TEXT NOT NULL,
  name         TEXT NOT NULL,
  text         TEXT NOT NULL,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  created_at   INTEGER NOT NULL,
  PRIMARY KEY (agent, person, name)
);
CREATE INDEX skill_proposals_by_conversation ON skill_proposals (conversation);
