package undo

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"

	"github.com/chela-agent/chela/internal/store"
)

// rawText is a path or a link's target. Unlike a string in JSON, it keeps bytes that are not UTF-8.
type rawText string

func (t rawText) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(t))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

func (t *rawText) UnmarshalText(data []byte) error {
	text, err := strconv.Unquote(`"` + string(data) + `"`)
	*t = rawText(text)
	return err
}

type kind string

const (
	absent    kind = ""
	regular   kind = "file"
	directory kind = "folder"
	symlink   kind = "link"
	special   kind = "special"
	// unknown is the state of what could not be looked at in time. It equals no other.
	unknown kind = "unknown"
)

// A state is what is at a path at one moment.
type state struct {
	Kind kind        `json:"kind,omitzero"`
	Mode fs.FileMode `json:"mode,omitzero"`
	Size int64       `json:"size,omitzero"`
	// Modified is in Unix nanoseconds.
	Modified int64 `json:"modified,omitzero"`
	// Digest is known only for what passed through a tool.
	Digest string  `json:"digest,omitzero"`
	Target rawText `json:"target,omitzero"`
	User   int     `json:"user,omitzero"`
	Group  int     `json:"group,omitzero"`
	// Inode is set for a file that has several names.
	Inode uint64 `json:"inode,omitzero"`

	// Image names the copy of a file's content in its batch. Without one, Lost says why.
	Image string `json:"image,omitzero"`
	Lost  string `json:"lost,omitzero"`

	// changed is when its content, name or mode last changed, in Unix nanoseconds.
	changed int64
}

func stateOf(info fs.FileInfo) state {
	s := state{Kind: special, Mode: info.Mode().Perm()}
	switch {
	case info.IsDir():
		s.Kind = directory
	case info.Mode()&fs.ModeSymlink != 0:
		s.Kind, s.Mode = symlink, 0
	case info.Mode().IsRegular():
		s.Kind, s.Size, s.Modified = regular, info.Size(), info.ModTime().UnixNano()
	}
	s.addSystem(info)
	return s
}

// contentState is the state of a file that is known by its content alone.
func contentState(data []byte) state {
	return state{Kind: regular, Size: int64(len(data)), Digest: store.FileDigest(data)}
}

// same reports whether two states are alike, as far as both are known.
func (s state) same(other state) bool {
	if s.Kind != other.Kind || s.Kind == unknown || s.Size != other.Size || s.Target != other.Target {
		return false
	}
	if s.Mode != other.Mode && s.Mode != 0 && other.Mode != 0 {
		return false
	}
	if s.Digest != "" && other.Digest != "" {
		return s.Digest == other.Digest
	}
	return s.Modified == other.Modified
}

// A place is a name, with slashes, in a folder on disk.
type place struct {
	Root rawText `json:"root,omitzero"`
	Name rawText `json:"name,omitzero"`
}

func (p place) path() string {
	return filepath.Join(string(p.Root), filepath.FromSlash(string(p.Name)))
}

// compare puts the places of one folder together.
func (p place) compare(other place) int {
	dir, base := path.Split(string(p.Name))
	otherDir, otherBase := path.Split(string(other.Name))
	return cmp.Or(cmp.Compare(p.Root, other.Root), cmp.Compare(dir, otherDir), cmp.Compare(base, otherBase))
}

// A step is one change. Most are of a file, which went from Before to After.
type step struct {
	place
	Before state `json:"before,omitzero"`
	After  state `json:"after,omitzero"`
	// To makes it a move, after which the file was in the state After.
	To rawText `json:"to,omitzero"`
	// Attributes says that the content did not change, and so was not kept.
	Attributes bool `json:"attributes,omitzero"`
	// Stored says where the file is, if that is not at Root.
	Stored *storage `json:"stored,omitzero"`

	// Change makes it a change in the database.
	Change *Change `json:"change,omitzero"`
	// Lasting makes it something that cannot be taken back, in words for a person.
	Lasting string `json:"lasting,omitzero"`
}

func (s *step) isFile() bool { return s.Name != "" && s.To == "" }

// A batch is what one command or one call of a tool changed.
type batch struct {
	Steps []*step `json:"steps"`
	// Restored has the positions, among all steps of its target, that an undo has taken back.
	Restored []int `json:"restored,omitempty"`
	// Dir is that of the actor.
	Dir rawText `json:"dir"`

	id string
}

// stepsBlob is the name under which a batch is stored beside its images, which have numbers.
const stepsBlob = "steps"
