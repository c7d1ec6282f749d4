-- Lists and notes. A holder is a user, a group or the household.
CREATE TABLE lists (
  id          TEXT PRIMARY KEY,
  name        TEXT NOT NULL,
  note        INTEGER NOT NULL,
  maker       TEXT NOT NULL,
  holder      TEXT NOT NULL,
  -- The groups that see one of the household's, as a JSON array of holders.
  shared_with TEXT NOT NULL,
  -- The outside text that may be behind its name.
  outside     TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX lists_by_holder ON lists (holder);

-- The items of a list, and the parts of a note.
CREATE TABLE list_entries (
  id          TEXT PRIMARY KEY,
  list        TEXT NOT NULL REFERENCES lists (id) ON DELETE CASCADE,
  position    INTEGER NOT NULL,
  text        TEXT NOT NULL,
  ticked      INTEGER NOT NULL,
  author      TEXT NOT NULL,
  -- What the chat service called the author then.
  author_name TEXT NOT NULL,
  by_owner    INTEGER NOT NULL,
  outside     TEXT NOT NULL
);
CREATE INDEX list_entries_by_list ON list_entries (list, position);
