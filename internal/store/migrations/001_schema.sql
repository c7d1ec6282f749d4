-- Times are Unix milliseconds.

-- A session is a line of conversation. A reset starts its next generation.
CREATE TABLE sessions (
  key        TEXT PRIMARY KEY,
  agent      TEXT NOT NULL,
  user_id    TEXT NOT NULL,
  generation INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL,
  reset_at   INTEGER NOT NULL DEFAULT 0,
  label      TEXT NOT NULL DEFAULT '',
  metadata   TEXT NOT NULL DEFAULT '{}',
  -- What /queue has set.
  queue      TEXT NOT NULL DEFAULT '{}'
) WITHOUT ROWID;
CREATE INDEX sessions_by_activity ON sessions (updated_at);
CREATE INDEX sessions_by_user ON sessions (user_id);

-- A conversation is one generation of a session, and one mirror file.
CREATE TABLE conversations (
  id             INTEGER PRIMARY KEY AUTOINCREMENT,
  uuid           TEXT NOT NULL,
  session        TEXT NOT NULL REFERENCES sessions (key) ON DELETE CASCADE,
  generation     INTEGER NOT NULL,
  created_at     INTEGER NOT NULL,
  last_entry     INTEGER NOT NULL DEFAULT 0,
  mirrored_entry INTEGER NOT NULL DEFAULT 0,
  mirror_stamp   TEXT NOT NULL DEFAULT '',
  -- Set once a conversation has read text from outside.
  untrusted      INTEGER NOT NULL DEFAULT 0,
  UNIQUE (session, generation)
);
CREATE INDEX conversations_by_uuid ON conversations (uuid);
CREATE INDEX conversations_unmirrored ON conversations (id) WHERE last_entry > mirrored_entry;

-- History, append-only. A running turn's entries are its journal.
CREATE TABLE entries (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  run          TEXT NOT NULL,
  message      TEXT NOT NULL,
  created_at   INTEGER NOT NULL
);
CREATE INDEX entries_by_conversation ON entries (conversation, id);

-- Calls with effects that have begun, by assistant message and position in it.
CREATE TABLE started_calls (
  entry    INTEGER NOT NULL REFERENCES entries (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  PRIMARY KEY (entry, position)
) WITHOUT ROWID;

-- Every accepted message. A finished row stays, so that a redelivery is known.
CREATE TABLE inbox (
  id           INTEGER PRIMARY KEY,
  run          TEXT NOT NULL UNIQUE,
  session      TEXT NOT NULL,
  conversation INTEGER NOT NULL DEFAULT 0,
  request      TEXT NOT NULL DEFAULT '',
  status       TEXT NOT NULL,
  fence        INTEGER NOT NULL DEFAULT 0,
  stalls       INTEGER NOT NULL DEFAULT 0,
  stop         INTEGER NOT NULL DEFAULT 0,
  reply        TEXT NOT NULL DEFAULT '',
  usage        TEXT NOT NULL DEFAULT '{}',
  created_at   INTEGER NOT NULL,
  finished_at  INTEGER,
  -- The request of a follower has become part of its leader's turn, and ends with it.
  leader       TEXT NOT NULL DEFAULT '',
  -- The message in which a chat sees a reply grow. The final text replaces it.
  preview      TEXT NOT NULL DEFAULT '',
  node         TEXT NOT NULL DEFAULT '',
  -- When a message's turn began, and when and where its reply was last confirmed.
  started_at   INTEGER,
  delivered_at INTEGER,
  delivered_to TEXT NOT NULL DEFAULT ''
);
CREATE INDEX inbox_followers ON inbox (leader) WHERE leader <> '';
CREATE INDEX inbox_open ON inbox (session, id) WHERE finished_at IS NULL;

-- Replies that a chat has yet to confirm, and those that it refused for good.
CREATE TABLE outbox (
  id         INTEGER PRIMARY KEY,
  run        TEXT NOT NULL,
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  chat       TEXT NOT NULL,
  thread     TEXT NOT NULL,
  reply      TEXT NOT NULL,
  unsent     TEXT NOT NULL DEFAULT '[]',
  in_flight  INTEGER NOT NULL DEFAULT 1,
  error      TEXT NOT NULL DEFAULT '',
  created_at INTEGER NOT NULL,
  failed_at  INTEGER,
  -- The content of a file that is being sent.
  file       BLOB
);
CREATE INDEX outbox_open ON outbox (channel, account, chat, id) WHERE failed_at IS NULL;

-- Senders who asked to be let in. Approval gives them a role.
CREATE TABLE pairings (
  channel    TEXT NOT NULL,
  account    TEXT NOT NULL,
  sender     TEXT NOT NULL,
  name       TEXT NOT NULL,
  chat       TEXT NOT NULL,
  code       TEXT NOT NULL UNIQUE,
  role       TEXT NOT NULL DEFAULT '',
  created_at INTEGER NOT NULL,
  PRIMARY KEY (channel, account, sender)
) WITHOUT ROWID;

-- Questions to the owner. A turn waits while one of its own is pending.
CREATE TABLE approvals (
  seq          INTEGER PRIMARY KEY,
  id           TEXT NOT NULL UNIQUE,
  run          TEXT NOT NULL,
  session      TEXT NOT NULL,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  entry        INTEGER NOT NULL,
  position     INTEGER NOT NULL,
  tool         TEXT NOT NULL,
  user_id      TEXT NOT NULL,
  needs        TEXT NOT NULL,
  held         TEXT NOT NULL,
  verdict      TEXT NOT NULL DEFAULT '',
  reason       TEXT NOT NULL DEFAULT '',
  expires_at   INTEGER NOT NULL
);
CREATE INDEX approvals_by_call ON approvals (entry, position);
CREATE INDEX approvals_by_conversation ON approvals (conversation);
CREATE INDEX approvals_pending ON approvals (expires_at) WHERE verdict = '';

-- Permissions that were kept: for one conversation, or for good (conversation 0).
CREATE TABLE grants (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  agent        TEXT NOT NULL,
  key          TEXT NOT NULL,
  conversation INTEGER NOT NULL,
  action       TEXT NOT NULL,
  UNIQUE (agent, key, conversation)
);

-- Each hash covers its record and the hash before it.
CREATE TABLE audit (
  seq    INTEGER PRIMARY KEY,
  record TEXT NOT NULL,
  hash   TEXT NOT NULL
);

CREATE TABLE tokens (
  name       TEXT PRIMARY KEY,
  hash       TEXT NOT NULL UNIQUE,
  role       TEXT NOT NULL,
  created_at INTEGER NOT NULL
) WITHOUT ROWID;

-- Model calls, summed by day. Costs are in billionths of a dollar.
CREATE TABLE usage (
  day             TEXT NOT NULL,
  agent           TEXT NOT NULL,
  session         TEXT NOT NULL,
  user_id         TEXT NOT NULL,
  job             TEXT NOT NULL,
  model           TEXT NOT NULL,
  calls           INTEGER NOT NULL,
  input           INTEGER NOT NULL,
  output          INTEGER NOT NULL,
  cache_read      INTEGER NOT NULL,
  cache_write     INTEGER NOT NULL,
  cost            INTEGER NOT NULL,
  unpriced_tokens INTEGER NOT NULL,
  PRIMARY KEY (day, agent, session, user_id, job, model)
) WITHOUT ROWID;

-- What the budget counts, so that it need not sum the rows above.
CREATE TABLE spending (
  day             TEXT PRIMARY KEY,
  cost            INTEGER NOT NULL,
  unpriced_tokens INTEGER NOT NULL
) WITHOUT ROWID;

-- Small facts, as JSON.
CREATE TABLE state (
  key   TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

-- How a conversation is shortened for the model. The newest row counts; no entry is changed.
CREATE TABLE checkpoints (
  id           INTEGER PRIMARY KEY AUTOINCREMENT,
  conversation INTEGER NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
  through      INTEGER NOT NULL,
  body         TEXT NOT NULL,
  created_at   INTEGER NOT NULL
);
CREATE INDEX checkpoints_by_conversation ON checkpoints (conversation, through);

-- What /model and /think chose. Empty text means the agent's own setting.
CREATE TABLE model_choices (
  session TEXT PRIMARY KEY REFERENCES sessions (key) ON DELETE CASCADE,
  model   TEXT NOT NULL,
  think   TEXT NOT NULL
) WITHOUT ROWID;

-- The calls that a script or workflow makes, within the call that runs it. A step
-- is known by what it asks, and takes a position of its own in the same entry.
CREATE TABLE steps (
  entry    INTEGER NOT NULL REFERENCES entries (id) ON DELETE CASCADE,
  position INTEGER NOT NULL,
  parent   INTEGER NOT NULL,
  name     TEXT NOT NULL,
  result   TEXT NOT NULL DEFAULT 'null',
  PRIMARY KEY (entry, position),
  UNIQUE (entry, parent, name)
);

CREATE TABLE jobs (
  id      TEXT PRIMARY KEY,
  user_id TEXT NOT NULL,
  body    TEXT NOT NULL,
  next_at INTEGER
);
CREATE INDEX jobs_due ON jobs (next_at) WHERE next_at IS NOT NULL;

-- Whether a run's text has arrived is the outbox's to say.
CREATE TABLE job_runs (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  job         TEXT NOT NULL,
  run         TEXT NOT NULL UNIQUE,
  status      TEXT NOT NULL,
  summary     TEXT NOT NULL DEFAULT '',
  sent        INTEGER NOT NULL DEFAULT 0,
  due_at      INTEGER NOT NULL,
  started_at  INTEGER NOT NULL,
  finished_at INTEGER
);
CREATE INDEX job_runs_by_job ON job_runs (job, id);

CREATE TABLE subagents (
  seq         INTEGER PRIMARY KEY AUTOINCREMENT,
  id          TEXT NOT NULL UNIQUE,
  -- The run that is at work, and later the one that announces its result.
  run         TEXT NOT NULL,
  parent_run  TEXT NOT NULL,
  home        TEXT NOT NULL,
  body        TEXT NOT NULL,
  open        INTEGER NOT NULL,
  announce_at INTEGER
);
CREATE INDEX subagents_by_home ON subagents (home, seq);
CREATE INDEX subagents_open ON subagents (run, parent_run) WHERE open = 1;

CREATE TABLE workflow_runs (
  seq  INTEGER PRIMARY KEY AUTOINCREMENT,
  id   TEXT NOT NULL UNIQUE,
  run  TEXT NOT NULL,
  body TEXT NOT NULL
);

-- The files of the state and store backends. A space is one folder tree; that of a
-- single conversation goes with it.
CREATE TABLE files (
  space        TEXT NOT NULL,
  name         TEXT NOT NULL,
  conversation INTEGER REFERENCES conversations (id) ON DELETE CASCADE,
  size         INTEGER NOT NULL,
  modified_at  INTEGER NOT NULL,
  -- The SHA-256 of the data, by which a node tells whether its copy is the same.
  digest       TEXT NOT NULL DEFAULT '',
  data         BLOB NOT NULL,
  PRIMARY KEY (space, name)
);
CREATE INDEX files_by_conversation ON files (conversation) WHERE conversation IS NOT NULL;

-- Background commands that have not ended, with the request that will say so.
CREATE TABLE background_jobs (
  id      TEXT PRIMARY KEY,
  request TEXT NOT NULL,
  node    TEXT NOT NULL DEFAULT ''
);

-- Canvas pages that are served. person is empty for the owner.
CREATE TABLE canvas_links (
  token        TEXT PRIMARY KEY,
  agent        TEXT NOT NULL,
  person       TEXT NOT NULL,
  conversation INTEGER REFERENCES conversations (id) ON DELETE CASCADE,
  page         TEXT NOT NULL
) WITHOUT ROWID;

-- The owner's paired devices. token_hash is '' until the device has collected its
-- first token, and 'revoked' once that is withdrawn.
CREATE TABLE devices (
  id           TEXT PRIMARY KEY,
  profile      TEXT NOT NULL,
  token_hash   TEXT NOT NULL,
  approved_at  INTEGER NOT NULL,
  last_seen_at INTEGER
) WITHOUT ROWID;

-- Devices that ask to be paired.
CREATE TABLE device_requests (
  code       TEXT PRIMARY KEY,
  device     TEXT NOT NULL UNIQUE,
  profile    TEXT NOT NULL,
  created_at INTEGER NOT NULL
);

-- The processes that share the database. One holds its turns and leases for as long
-- as its row exists. A single process on SQLite has none.
CREATE TABLE nodes (
  id         TEXT PRIMARY KEY,
  name       TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  seen_at    INTEGER NOT NULL,
  -- Its last transaction, by which it learns whether one that was cut off took effect.
  commits    INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE leases (
  name TEXT PRIMARY KEY,
  node TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE
) WITHOUT ROWID;

-- What model calls in progress may yet cost, in billionths of a dollar.
CREATE TABLE reservations (
  id              TEXT PRIMARY KEY,
  node            TEXT NOT NULL REFERENCES nodes (id) ON DELETE CASCADE,
  cost            INTEGER NOT NULL,
  unpriced_tokens INTEGER NOT NULL
) WITHOUT ROWID;

