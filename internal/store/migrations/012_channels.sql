-- The message in which a chat sees a reply grow. The final text replaces it.
ALTER TABLE inbox ADD COLUMN preview TEXT NOT NULL DEFAULT '';

-- The content of a file that is being sent.
ALTER TABLE outbox ADD COLUMN file BLOB;
