-- The processes that share the database. One holds its turns and leases for as long
-- as its row exists. A single process on SQLite has none.
CREATE TABLE nodes (
  id         TEXT PRIMARY KEY,
  name       TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  seen_at    INTEGER NOT NULL,
  -- Its last transaction, by which it learns whether one that was cut off took effect.
  commits    INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE leases (
  name TEXT PRIMARY KEY,
  node TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE
);

-- What model calls in progress may yet cost, in billionths of a dollar.
CREATE TABLE reservations (
  id              TEXT PRIMARY KEY,
  node            TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
  cost            INTEGER NOT NULL,
  unpriced_tokens INTEGER NOT NULL
);

ALTER TABLE inbox ADD COLUMN node TEXT NOT NULL DEFAULT '';
ALTER TABLE background_jobs ADD COLUMN node TEXT NOT NULL DEFAULT '';
