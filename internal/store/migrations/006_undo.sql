-- A turn that changed something, or an undo. A depth of 0 is a turn, 1 its undo, 2 the undo of that.
CREATE TABLE undo_turns (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  run          TEXT NOT NULL UNIQUE,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  -- person is empty for the owner, and group_chat for a direct chat.
  person       TEXT NOT NULL,
  group_chat   TEXT NOT NULL,
  authority    TEXT NOT NULL,
  title        TEXT NOT NULL,
  undoes       INTEGER NOT NULL,
  depth        INTEGER NOT NULL,
  undone       INTEGER NOT NULL DEFAULT 0,
  changed_at   INTEGER NOT NULL
);
CREATE INDEX undo_turns_by_conversation ON undo_turns (conversation);
CREATE INDEX undo_turns_by_person ON undo_turns (person);

-- What one command or one call of a tool changed. id also names its folder on disk.
CREATE TABLE undo_batches (
  seq     INTEGER PRIMARY KEY AUTOINCREMENT,
  id      TEXT NOT NULL UNIQUE,
  turn    INTEGER NOT NULL REFERENCES undo_turns (id) ON DELETE CASCADE,
  bytes   INTEGER NOT NULL,
  summary TEXT NOT NULL
);
CREATE INDEX undo_batches_by_turn ON undo_batches (turn, seq);

-- A batch's steps, and the earlier content of files that are kept in the database.
CREATE TABLE undo_blobs (
  batch TEXT NOT NULL REFERENCES undo_batches (id) ON DELETE CASCADE,
  name  TEXT NOT NULL,
  data  BLOB NOT NULL,
  PRIMARY KEY (batch, name)
);

-- Journals on disk that have yet to become batches, with how many of their events were passed on.
CREATE TABLE undo_journals (
  id         TEXT PRIMARY KEY,
  actor      TEXT NOT NULL,
  delivered  INTEGER NOT NULL,
  -- Set once it has changed something that can be undone.
  changing   INTEGER NOT NULL,
  created_at INTEGER NOT NULL
) WITHOUT ROWID;
