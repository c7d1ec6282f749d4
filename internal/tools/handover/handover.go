// Package handover saves a file that a tool has made, and gets it to the person who asked.
package handover

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/autorun"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// maxNameBytes leaves room for a number within what file systems take.
const maxNameBytes = 200

// A Handover reads and saves files in a turn's own folder.
type Handover struct {
	Media *media.Media
	// URL is the gateway's address. It is empty in a process that is no gateway.
	URL string
}

// A File is what a tool has made.
type File struct {
	// Path is a name, which goes to [media.Made], or a path in the turn's folder. Only a turn that
	// may use the write tool chooses the folder. The tool checks the ending.
	Path string
	Data []byte
	// Replace takes the place of a file of that name. Otherwise the new one gets a number.
	Replace bool
	// Reuse takes the name of a file that has the same bytes, so that a repeated call makes no second one.
	Reuse bool
	// Keep saves the file without sending it.
	Keep bool
}

// Give saves a file, and has it go with the turn's reply. It returns the file's name in the folder,
// and the sentences that tell the model. ctx must be that of a tool's call.
func (h *Handover) Give(ctx context.Context, t *turn.Turn, f File) (name, told string, err error) {
	wanted, err := Target(t, f.Path)
	var replaced bool
	if err == nil {
		err = backend.Afresh(func() (err error) {
			name, replaced, err = h.save(t, wanted, f)
			return err
		})
	}
	if err != nil {
		return "", "", fmt.Errorf("%s was not saved: %w", f.Path, err)
	}
	owed, err := h.Media.Owes(t, wanted)
	if err != nil {
		return name, "", err
	}
	told = fmt.Sprintf("Saved as %s (%s).", name, humanize.IBytes(uint64(len(f.Data))))
	switch {
	case name != wanted && owed:
		told += fmt.Sprintf(" %s, which you made before, is unchanged and will be attached too.", wanted)
	case name != wanted:
		told += fmt.Sprintf(" %s was there already, and is unchanged.", wanted)
	case replaced && owed:
		told += " It replaces the one that you made before, which will not be sent."
	case replaced:
		told += " It replaces the file of that name."
	}
	// A file that an earlier call has promised goes with the reply all the same.
	if f.Keep && (!owed || name != wanted) {
		return name, told + " It was not sent.", nil
	}
	how, err := h.deliver(ctx, t, name)
	return name, told + " " + how, err
}

// deliver gets a saved file to its person, and says how.
func (h *Handover) deliver(ctx context.Context, t *turn.Turn, name string) (string, error) {
	const attached = "It will be attached to your reply, so do not send it yourself."
	once := func(step string, commit func(*store.Tx) error) error {
		_, err := gate.FrameOf(ctx).Once(gate.StepName(step), func() (llm.Message, error) { return llm.Message{}, nil }, commit)
		return err
	}
	switch {
	case !t.MayUse("read"):
		return "It was not sent, because sending a file takes the read tool.", nil
	case t.Work != nil && t.Delivers():
		// No model will reply.
		file, err := h.Media.Open(t, name)
		if err != nil {
			return "", err
		}
		return "It is on its way to the chat.", once(media.SentStep(t, name), func(tx *store.Tx) error { return tx.QueueReply("", t.Address, chat.Reply{}, []chat.File{file}) })
	case t.Work == nil && media.ReachesChat(t):
		// The reply of a job that was made in the terminal may reach no chat.
		hasChat := t.HasChat() && t.ReplyTo == nil || t.ReplyTo != nil && t.ReplyTo.HasChat()
		if err := once(media.OwedStep(name), nil); err != nil || hasChat || t.Browser || t.Terminal && h.Media.Files.OnDisk(name) {
			return attached, err
		}
	}
	where, err := h.whereabouts(t, name)
	if err == nil && t.Delegation.Depth == 0 {
		t.Emit(turn.Event{Kind: turn.EventNotice, Text: "The file is at " + where})
	}
	return "Say in your reply that it is at " + where, err
}

// Target returns the name that [Handover.Give] would try first. A tool can ask before costly work.
func Target(t *turn.Turn, given string) (string, error) {
	name, err := localName(t, given)
	if err != nil {
		return "", err
	}
	if !strings.ContainsAny(given, `/\`) || !t.MayUse("write") {
		name = path.Join(media.Made, path.Base(name))
	}
	if path.Dir(name) == media.Made {
		name = oneWord(name)
	}
	switch {
	case len(path.Base(name)) > maxNameBytes || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }):
		return "", errors.New("its name is too long or has control characters; choose a short, plain one")
	case lasts(t.Dir, name):
		return "", errors.New("that place is hidden, or holds instructions or code; give just a name, without a folder")
	}
	return name, nil
}

// oneWord spells a made file's name for /files, which splits names at spaces and commas.
func oneWord(name string) string { return strings.NewReplacer(" ", "_", ",", "_").Replace(name) }

func localName(t *turn.Turn, given string) (string, error) {
	name := filepath.Clean(strings.ReplaceAll(strings.TrimSpace(given), `\`, "/"))
	if filepath.IsAbs(name) {
		// A failure leaves "", which is not local and so is refused.
		name, _ = filepath.Rel(t.Dir, name)
	}
	name = filepath.ToSlash(name)
	if !filepath.IsLocal(name) || name == "." || strings.HasPrefix(name, "~/") {
		return "", errOutside
	}
	return workspace.Unescape(t.Dir, name), nil
}

var errOutside = errors.New("it is not a file in the working folder; give a name or a path inside that")

// lasts reports whether a file could steer later turns, or be part of code that starts unasked.
func lasts(dir, name string) bool {
	target := filepath.Join(dir, name)
	for above := target; len(above) > len(dir); above = filepath.Dir(above) {
		if autorun.Founds(above) {
			return true
		}
	}
	return strings.Contains("/"+name, "/.") || workspace.Steers(dir, name) || new(autorun.Guard).Covers(target)
}

func (h *Handover) save(t *turn.Turn, wanted string, f File) (name string, replaced bool, err error) {
	folder, err := h.Media.Files.Open(t)
	if err != nil {
		return "", false, err
	}
	defer func() { _ = folder.Close() }()
	workspace.Changing.Lock()
	defer workspace.Changing.Unlock()
	name, ending := wanted, path.Ext(wanted)
	for n := 2; ; n++ {
		entry, err := folder.Stat(name)
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return "", false, err
		}
		if replaced = f.Replace; replaced || f.Reuse && entry.Size == int64(len(f.Data)) && holds(folder, name, f.Data) {
			break
		}
		name = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(wanted, ending), n, ending)
	}
	if err := h.Media.Admit(folder, name, int64(len(f.Data))); err != nil {
		return "", false, err
	}
	return name, replaced, folder.Apply(backend.Change{Name: name, Data: f.Data})
}

// holds reports whether a file has some bytes. No model sees them, so they do not count as read.
func holds(folder backend.Folder, name string, data []byte) bool {
	old, err := folder.Read(name)
	backend.Overlook(folder, name)
	return err == nil && bytes.Equal(old, data)
}

// Read returns a file of the turn's folder to make something of, and its name there. A bare name
// is also looked for among the made files. Outside text in the file counts as read.
func (h *Handover) Read(t *turn.Turn, given string) (name string, data []byte, err error) {
	if !t.MayUse("read") {
		return "", nil, fmt.Errorf("using %s takes the read tool, which is not allowed here", given)
	}
	folder, name, err := h.Media.Files.OpenPath(t, strings.ReplaceAll(strings.TrimSpace(given), `\`, "/"))
	if errors.Is(err, backend.ErrNotGrantable) {
		err = errOutside
	}
	if err != nil {
		return "", nil, fmt.Errorf("%s cannot be used: %w", given, err)
	}
	defer func() { err = cmp.Or(err, folder.Close()) }()
	for _, candidate := range []string{name, path.Join(media.Made, oneWord(name))} {
		if name, err = backend.Spell(folder, candidate); err != nil {
			return "", nil, err
		}
		switch entry, err := folder.Stat(name); {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return "", nil, err
		case entry.Size > h.Media.MaxBytes:
			return "", nil, fmt.Errorf("%s is larger than %d MB (tools.media.maxMb)", given, h.Media.MaxBytes>>20)
		}
		data, err = folder.Read(name)
		return name, data, err
	}
	return "", nil, fmt.Errorf("%s: %w; give its whole path, as it was when the file was saved", given, fs.ErrNotExist)
}
