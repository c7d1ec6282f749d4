-- A turn that waits for its model's service: since when, and when it tries again.
ALTER TABLE inbox ADD COLUMN outage_since INTEGER;
ALTER TABLE inbox ADD COLUMN retry_at INTEGER;
-- What is known of that wait, also in a turn whose subagent waits.
ALTER TABLE inbox ADD COLUMN delay TEXT NOT NULL DEFAULT '{}';

-- The chunks of a long reply that follow its next one, which the outbox row holds.
-- Each is numbered by how many are left when its turn comes, itself included.
ALTER TABLE outbox ADD COLUMN later_chunks INTEGER NOT NULL DEFAULT 0;
-- A reply that was told to stop ends with the chunk that is on its way.
ALTER TABLE outbox ADD COLUMN cut INTEGER NOT NULL DEFAULT 0;
CREATE TABLE outbox_chunks (
  delivery  INTEGER NOT NULL REFERENCES outbox (id) ON DELETE CASCADE,
  remaining INTEGER NOT NULL,
  chunk     TEXT NOT NULL,
  PRIMARY KEY (delivery, remaining)
);
