package backend

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"
)

// shared is [split] for nodes with a disk each: what is read from disk is a checkout. A
// file that it has read is replaced only if no other node has changed it since.
type shared struct {
	checkouts   *Checkouts
	place       Place
	credentials []string
	database    database

	mu sync.Mutex
	// split is opened late, since most names need no disk, and a place that another node
	// has recorded has no folder here.
	split *split
	seen  map[string]Digest
}

func (s *shared) of(name string) (Folder, error) {
	if name != "." && !onDisk(name) {
		return s.database, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.split == nil {
		if err := s.checkouts.Sync(s.place.Dir); err != nil {
			return nil, err
		}
		root, err := os.OpenRoot(s.place.Dir)
		if err != nil {
			return nil, err
		}
		s.split = &split{&disk{root: root, place: s.place, credentials: s.credentials}, s.database}
	}
	return s.split, nil
}

func (s *shared) see(name string, digest Digest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen[name] = cmp.Or(s.seen[name], digest)
}

func (s *shared) Close() error {
	if s.split == nil {
		return nil
	}
	return s.split.Close()
}

func (s *shared) Read(name string) ([]byte, error) {
	folder, err := s.of(name)
	if err != nil {
		return nil, err
	}
	data, err := folder.Read(name)
	s.see(name, DigestOf(data, err))
	return data, err
}

func (s *shared) Stat(name string) (Entry, error) {
	folder, err := s.of(name)
	if err != nil {
		return Entry{}, err
	}
	entry, err := folder.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		s.see(name, Absent)
	}
	return entry, err
}

func (s *shared) List(name string) ([]Entry, error) {
	folder, err := s.of(name)
	if err != nil {
		return nil, err
	}
	return folder.List(name)
}

func (s *shared) Apply(changes ...Change) error {
	edits := make([]Edit, len(changes))
	for i, c := range changes {
		if _, err := s.of(c.Name); err != nil {
			return err
		}
		s.mu.Lock()
		edits[i] = Edit{Change: c, Seen: s.seen[c.Name], space: s.place.Space}
		delete(s.seen, c.Name)
		s.mu.Unlock()
		if onDisk(c.Name) {
			edits[i].Dir = s.place.Dir
		}
	}
	return s.checkouts.Commit(edits...)
}
