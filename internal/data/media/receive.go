package media

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/llm/picture"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// inbound is where a folder has the files that it received.
	inbound = "media/inbound"
	// maxFiles bounds the files of one turn, in each direction.
	maxFiles    = 20
	fileTimeout = 5 * time.Minute
)

// Receive replaces a request's attachments with images and notes. A file that fails
// becomes a note too, so that the rest of the message is still answered.
func (m *Media) Receive(ctx context.Context, t *turn.Turn, req *turn.Request) error {
	if len(req.Attachments) == 0 {
		return nil
	}
	notes := []string{strings.TrimRight(req.Text, "\n")}
	for i, file := range req.Attachments {
		if i == maxFiles {
			notes = append(notes, fmt.Sprintf("[%d more files were left out. Tell the sender to send fewer at once.]", len(req.Attachments)-i))
			break
		}
		label := "File"
		if file.Quoted {
			label = "Quoted file"
		}
		name := fmt.Sprintf("%s/%.6s%d-%s", inbound, req.Run(), i, safeName(file.Name))
		note, images, err := m.take(ctx, t, file, name)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			m.Log.Warn("cannot receive a file", "session", t.Session, "error", err)
			note = fmt.Sprintf("%s could not be received: %v. Tell the sender.]", safeName(file.Name), err)
		}
		notes, req.Images = append(notes, m.Redact("["+label+" "+note)), append(req.Images, images...)
	}
	req.Text, req.Attachments = strings.TrimSpace(strings.Join(notes, "\n")), nil
	return nil
}

var unsafeInName = lazy.Regexp(`[^\pL\pM\pN._-]+`)

func safeName(name string) string {
	name = unsafeInName().ReplaceAllString(path.Base("/"+strings.ReplaceAll(name, `\`, "/")), "_")
	return cmp.Or(strings.Trim(textfile.Tail(name, 100), "._"), "file")
}

// take saves a file, and returns the rest of the note about it.
func (m *Media) take(ctx context.Context, t *turn.Turn, file chat.Attachment, name string) (note string, images []llm.Image, err error) {
	ctx, cancel := context.WithTimeout(ctx, fileTimeout)
	defer cancel()
	data, err := m.fetch(ctx, t.Address, file)
	if err == nil {
		err = m.save(t, name, data)
	}
	if err != nil {
		return "", nil, err
	}
	note = fmt.Sprintf("saved as %s, %d bytes", name, len(data))
	if image, err := picture.Fit(data); err == nil {
		return note + "]", []llm.Image{image}, nil
	} else if strings.HasPrefix(file.MIME, "image/") {
		return fmt.Sprintf("%s. It cannot be shown (%v); PNG, JPEG, GIF and WebP can.]", note, err), nil, nil
	}
	switch {
	case !strings.HasPrefix(file.MIME, "audio/"):
		return note + "]", nil, nil
	case m.Transcribe == nil:
		return note + ". You cannot hear recordings until the owner sets tools.media.audio.]", nil, nil
	}
	text, err := m.Transcribe(ctx, chat.File{Name: path.Base(name), Data: data})
	if err != nil {
		m.Log.Warn("cannot transcribe a recording; check tools.media.audio", "error", err)
		return fmt.Sprintf("%s. It could not be transcribed: %v]", note, err), nil, nil
	}
	return note + ". Transcript:]\n" + cmp.Or(strings.TrimSpace(text), "(no speech)"), nil, nil
}

func (m *Media) tooLarge() error {
	return fmt.Errorf("it is larger than %d MB (tools.media.maxMb)", m.MaxBytes>>20)
}

func (m *Media) fetch(ctx context.Context, from chat.Address, file chat.Attachment) ([]byte, error) {
	switch fetcher := m.Fetcher(from); {
	case max(file.Size, int64(len(file.Data))) > m.MaxBytes:
		return nil, m.tooLarge()
	case file.Ref == "":
		return file.Data, nil
	case fetcher == nil:
		return nil, errors.New("its channel is no longer set up")
	default:
		body, err := fetcher.Fetch(ctx, file)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(io.LimitReader(body, m.MaxBytes+1))
		if int64(len(data)) > m.MaxBytes {
			err = m.tooLarge()
		}
		return data, errors.Join(err, body.Close())
	}
}

func (m *Media) save(t *turn.Turn, name string, data []byte) error {
	place := backend.Place{Space: m.Files.Space(t), Dir: t.Dir, WriteNoLinks: true}
	if _, err := m.prune(place, int64(len(data))); err != nil {
		m.Log.Warn("cannot clean up received files", "folder", place.Dir, "error", err)
	}
	folder, err := m.Files.OpenAt(place)
	if err != nil {
		return err
	}
	return errors.Join(folder.Apply(backend.Change{Name: name, Data: data}), folder.Close(), m.remember(place))
}
