-- When a message's turn began, and when and where its reply was last confirmed.
ALTER TABLE inbox ADD COLUMN started_at INTEGER;
ALTER TABLE inbox ADD COLUMN delivered_at INTEGER;
ALTER TABLE inbox ADD COLUMN delivered_to TEXT NOT NULL DEFAULT '';
