-- Who holds a token. That is its name, unless an earlier token had the name.
ALTER TABLE tokens ADD COLUMN holder TEXT NOT NULL DEFAULT '';
UPDATE tokens SET holder = name;

-- What each role but the owner's has spent, for the caps on roles and on all of them together.
CREATE TABLE role_spending (
  day             TEXT NOT NULL,
  role            TEXT NOT NULL,
  cost            INTEGER NOT NULL,
  unpriced_tokens INTEGER NOT NULL,
  PRIMARY KEY (day, role)
) WITHOUT ROWID;

-- The role of whoever pays for a call. It is empty for an owner.
ALTER TABLE reservations ADD COLUMN role TEXT NOT NULL DEFAULT '';
