-- Set once a conversation has read text from outside.
ALTER TABLE conversations ADD COLUMN untrusted INTEGER NOT NULL DEFAULT 0;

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
);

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
);

-- Small facts, as JSON.
CREATE TABLE state (
  key   TEXT PRIMARY KEY,
  value TEXT NOT NULL
);
