package store

// An Origin names the outside text that may be in a file, or in all files of a folder. Without
// a Source, it says that there is none.
type Origin struct {
	// Name has slashes between its parts.
	Name, Source string
}

func originFields(o *Origin) []any { return []any{&o.Name, &o.Source} }

// beneath matches all names in a folder, given twice. "0" is the character after the slash.
const beneath = `name > ? || '/' AND name < ? || '0'`

// Origins returns those of the names that have an origin of their own.
func (r Reader) Origins(names []string) ([]Origin, error) {
	return list(r, originFields, `SELECT name, source FROM origins WHERE name IN (SELECT value FROM json_each(?))`, asJSON{names})
}

// OriginsIn returns the first origins of outside text in a folder.
func (r Reader) OriginsIn(folder string, limit int) ([]Origin, error) {
	return list(r, originFields, `SELECT name, source FROM origins WHERE `+beneath+` AND source <> '' ORDER BY name LIMIT ?`, folder, folder, limit)
}

// PutOrigin adds or replaces an origin.
func (tx *Tx) PutOrigin(o Origin) error {
	return tx.exec(`INSERT INTO origins (name, source) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET source = excluded.source`, o.Name, o.Source)
}

// DeleteOrigins removes the origin of a name, and all beneath it.
func (tx *Tx) DeleteOrigins(name string) error {
	return tx.exec(`DELETE FROM origins WHERE name = ? OR `+beneath, name, name, name)
}

// MoveOrigins moves the origins beneath one name to beneath another, which has none.
func (tx *Tx) MoveOrigins(from, to string) error {
	return tx.exec(`UPDATE origins SET name = ? || substr(name, length(?) + 1) WHERE `+beneath, to, from, from, from)
}
