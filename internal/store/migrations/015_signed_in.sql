-- A browser's token that a link from a chat gave is that chat's person.
ALTER TABLE tokens ADD COLUMN person TEXT NOT NULL DEFAULT '{}';
