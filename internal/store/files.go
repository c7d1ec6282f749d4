package store

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/chela-agent/chela/internal/turn"
)

// A Space is one tree of files.
type Space struct {
	Agent string
	// Person is empty for the owner.
	Person string
	// Conversation is [Forever] in a space that outlasts them.
	Conversation turn.ConversationID
}

func (s Space) key() string { return fmt.Sprintf("%s/%d/%s", s.Agent, s.Conversation, s.Person) }

// A FileInfo describes a stored file.
type FileInfo struct {
	Name     string
	Size     int64
	Modified time.Time
	// Digest is the [FileDigest] of its content.
	Digest string
}

// FileDigest tells contents apart.
func FileDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// File returns a file's content, or [ErrNotFound].
func (r Reader) File(s Space, name string) ([]byte, error) {
	return one(r, scalar[[]byte], `SELECT data FROM files WHERE space = ? AND name = ?`, s.key(), name)
}

// Files lists the file of a name, or all that lie beneath it. "." is the whole space.
func (r Reader) Files(s Space, name string) ([]FileInfo, error) {
	columns := func(f *FileInfo) []any { return []any{&f.Name, &f.Size, asTime{&f.Modified}, &f.Digest} }
	const query = `SELECT name, size, modified_at, digest FROM files WHERE space = ?`
	if name == "." {
		return list(r, columns, query, s.key())
	}
	// "0" is the character after "/".
	return list(r, columns, query+` AND name >= ? AND name < ? AND (name = ? OR name > ?)`, s.key(), name, name+"0", name, name+"/")
}

// SpaceUsed returns how many files a space has, and their bytes.
func (r Reader) SpaceUsed(s Space) (files, bytes int64, err error) {
	used, err := one(r, func(u *[2]int64) []any { return []any{&u[0], &u[1]} }, `SELECT count(*), coalesce(sum(size), 0) FROM files WHERE space = ?`, s.key())
	return used[0], used[1], err
}

// PutFile creates or replaces a file.
func (tx *Tx) PutFile(s Space, name string, data []byte) error {
	return tx.exec(`
		INSERT INTO files (space, name, conversation, size, modified_at, digest, data) VALUES (?, ?, nullif(?, 0), ?, ?, ?, coalesce(?, ''))
		ON CONFLICT (space, name) DO UPDATE SET size = excluded.size, modified_at = excluded.modified_at, digest = excluded.digest, data = excluded.data`,
		s.key(), name, s.Conversation, len(data), tx.now, FileDigest(data), data)
}

// DeleteFiles empties a space, and returns how many files it had.
func (tx *Tx) DeleteFiles(s Space) (int64, error) {
	return tx.change(`DELETE FROM files WHERE space = ?`, s.key())
}

// DeleteFile removes a file, or returns [ErrNotFound].
func (tx *Tx) DeleteFile(s Space, name string) error {
	_, err := one(tx.Reader, scalar[string], `DELETE FROM files WHERE space = ? AND name = ? RETURNING name`, s.key(), name)
	return err
}
