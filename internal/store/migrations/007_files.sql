-- The files of the state and store backends. A space is one folder tree; that of a
-- single conversation goes with it.
CREATE TABLE files (
  space        TEXT NOT NULL,
  name         TEXT NOT NULL,
  conversation INTEGER REFERENCES conversations (id) ON DELETE CASCADE,
  size         INTEGER NOT NULL,
  modified_at  INTEGER NOT NULL,
  data         BLOB NOT NULL,
  PRIMARY KEY (space, name)
);
CREATE INDEX files_by_conversation ON files (conversation) WHERE conversation IS NOT NULL;

-- Background commands that have not ended, with the request that will say so.
CREATE TABLE background_jobs (
  id      TEXT PRIMARY KEY,
  request TEXT NOT NULL
);

-- Canvas pages that are served. person is empty for the owner.
CREATE TABLE canvas_links (
  token        TEXT PRIMARY KEY,
  agent        TEXT NOT NULL,
  person       TEXT NOT NULL,
  conversation INTEGER REFERENCES conversations (id) ON DELETE CASCADE,
  page         TEXT NOT NULL
);
