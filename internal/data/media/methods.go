package media

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// pieceBytes is how much of a file one call returns.
const pieceBytes = 2 << 20

// The parameters and results of the methods for files.
type (
	// FileQuery is the parameters of [ListMethod].
	FileQuery struct {
		rpc.AgentRef
		rpc.Paging
		// Search is a part of a name.
		Search string `json:"search,omitzero"`
	}
	// FileList is a page of the files that the caller has sent or been made, newest first.
	FileList struct {
		Files []KeptFile `json:"files"`
		Used  int64      `json:"usedBytes"`
		Room  int64      `json:"roomBytes"`
		rpc.Page
	}
	// A KeptFile is one of those.
	KeptFile struct {
		Name       string `json:"name"`
		Path       string `json:"path"`
		Size       int64  `json:"size"`
		ModifiedMs int64  `json:"modifiedAtMs"`
		Made       bool   `json:"made"`
	}
	// FileRef names a file by its path in the caller's folder. Offset is for [ReadMethod].
	FileRef struct {
		rpc.AgentRef
		Path   string `json:"path"`
		Offset int64  `json:"offset,omitzero"`
	}
	// A Piece is a part of a file. The first has the file's type, as its content shows it.
	Piece struct {
		Data []byte `json:"data"`
		Size int64  `json:"size"`
		MIME string `json:"mimeType,omitzero"`
	}
)

// The methods for files. Each reaches only the caller's own folder.
var (
	ListMethod   = rpc.Method[FileQuery, FileList]{Name: "files.list", Scope: rpc.Read, AnyRole: true, Summary: "List the files that the caller has sent, and those made for them"}
	ReadMethod   = rpc.Method[FileRef, Piece]{Name: "files.read", Scope: rpc.Write, AnyRole: true, Summary: "Read up to 2 MiB of a file in the caller's folder"}
	DeleteMethod = rpc.Method[FileRef, rpc.Done]{Name: "files.delete", Scope: rpc.Write, AnyRole: true, Summary: "Delete a file that was sent or made, for good"}
)

func (m *Media) serve(table rpc.Table) {
	ListMethod.Serve(table, m.list)
	ReadMethod.Serve(table, m.read)
	DeleteMethod.Serve(table, m.delete)
}

// openFor opens a caller's folder, through no link.
func (m *Media) openFor(caller rpc.Caller, ref rpc.AgentRef) (backend.Folder, *turn.Turn, error) {
	t, err := m.TurnOf(caller, ref)
	if err != nil {
		return nil, nil, err
	}
	place := m.placeOf(t)
	place.ReadNoLinks = true
	folder, err := m.Files.OpenAt(place)
	return folder, t, err
}

func isKept(name string) bool {
	return name == path.Clean(name) && (path.Dir(name) == inbound || path.Dir(name) == Made)
}

func (m *Media) list(_ context.Context, caller rpc.Caller, q FileQuery) (list FileList, err error) {
	folder, _, err := m.openFor(caller, q.AgentRef)
	if err != nil {
		return list, err
	}
	defer func() { _ = folder.Close() }()
	entries, used, err := keptIn(folder)
	slices.SortStableFunc(entries, func(a, b backend.Entry) int { return b.Modified.Compare(a.Modified) })
	var files []KeptFile
	for _, e := range entries {
		file := KeptFile{path.Base(e.Name), e.Name, e.Size, e.Modified.UnixMilli(), isMade(e)}
		if !file.Made {
			file.Name, file.Path = receivedName(e.Name), inbound+"/"+e.Name
		}
		if strings.Contains(strings.ToLower(file.Name), strings.ToLower(safeSearch(q.Search))) {
			files = append(files, file)
		}
	}
	list.Files, list.Page = rpc.Paginate(files, q.Paging)
	list.Used, list.Room = used, m.KeepBytes
	return list, err
}

// safeSearch spells words as they are in the name of a saved file.
func safeSearch(words string) string { return unsafeInName().ReplaceAllString(words, "_") }

func missing(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return turn.Notice(fmt.Sprintf("%s is not among your files. It has been deleted, or is someone else's.", receivedName(name)))
	}
	return err
}

func (m *Media) read(ctx context.Context, caller rpc.Caller, p FileRef) (piece Piece, err error) {
	folder, t, err := m.openFor(caller, p.AgentRef)
	if err != nil {
		return piece, err
	}
	defer func() { _ = folder.Close() }()
	if !filepath.IsLocal(p.Path) || !isKept(p.Path) && !t.MayUse("read") || p.Offset < 0 {
		return piece, turn.Notice("Only a file in your own folder can be opened here.")
	}
	file, err := backend.OpenFile(ctx, folder, p.Path)
	if err != nil {
		return piece, missing(p.Path, err)
	}
	defer func() { _ = file.Close() }()
	if piece.Size, err = file.Seek(0, io.SeekEnd); err != nil {
		return piece, err
	} else if piece.Size > m.MaxBytes {
		return piece, turn.Notice(fmt.Sprintf("That file cannot be opened here: %v.", m.tooLarge()))
	}
	if _, err = file.Seek(p.Offset, io.SeekStart); err != nil {
		return piece, err
	}
	if piece.Data, err = io.ReadAll(io.LimitReader(file, pieceBytes)); p.Offset == 0 {
		piece.MIME = http.DetectContentType(piece.Data)
	}
	return piece, err
}

func (m *Media) delete(_ context.Context, caller rpc.Caller, p FileRef) (rpc.Done, error) {
	if !isKept(p.Path) {
		return rpc.Done{}, turn.Notice("Give the path of a file that files.list has.")
	}
	folder, _, err := m.openFor(caller, p.AgentRef)
	if err != nil {
		return rpc.Done{}, err
	}
	defer func() { _ = folder.Close() }()
	if _, err := folder.Stat(p.Path); err != nil {
		return rpc.Done{}, missing(p.Path, err)
	}
	if err := folder.Apply(backend.Change{Name: p.Path, Remove: true}); err != nil {
		return rpc.Done{}, err
	}
	return rpc.Done{OK: true}, m.DB.Update(func(tx *store.Tx) error {
		return tx.Audit(store.AuditRecord{Kind: "file.deleted", Who: caller.User(), What: "a file that was sent or made"})
	})
}
