package history

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/llm/picture"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// maxImageBytes bounds the images of one request. The twenty files of a turn always fit.
const maxImageBytes = 20 * picture.SmallBytes

const (
	noteNoRoom     = "\n[An image is left out here: the conversation has too many.]"
	noteUnreadable = "\n[An image is left out here: it is too large to show.]"
)

// An imageBound follows a list of entries as it grows, and takes the oldest images out of it.
// Those that the model has answered go until half of the room is free, so that a provider's
// cache breaks seldom.
type imageBound struct {
	bytes int
	// oldest is the first entry that may have an image, and answered the newest reply.
	oldest, answered int
}

// grew is called after each entry that is added. It changes no list of images in place.
func (b *imageBound) grew(entries []store.Entry) {
	last := len(entries) - 1
	if entries[last].Message.Role == llm.Assistant {
		b.answered = last
	}
	for _, image := range entries[last].Message.Images {
		b.bytes += len(image.Data)
	}
	if b.bytes <= maxImageBytes {
		return
	}
	for b.bytes > maxImageBytes || b.bytes > maxImageBytes/2 && b.oldest < b.answered {
		m := &entries[b.oldest].Message
		if len(m.Images) == 0 {
			b.oldest++
			continue
		}
		b.bytes -= len(m.Images[0].Data)
		m.Images = slices.Clone(m.Images[1:])
		if !strings.HasSuffix(m.Text, noteNoRoom) {
			m.Text += noteNoRoom
		}
	}
}

// withinImageBound returns entries with no more images than a request may have.
func withinImageBound(entries []store.Entry) []store.Entry {
	if !slices.ContainsFunc(entries, func(e store.Entry) bool { return len(e.Message.Images) > 0 }) {
		return entries
	}
	entries = slices.Clone(entries)
	var bound imageBound
	for i := range entries {
		bound.grew(entries[:i+1])
	}
	return entries
}

// standIn takes the place of an unscaled image until it is known whether that stays.
var standIn = sync.OnceValue(func() llm.Image { return llm.Image{Data: make([]byte, picture.SmallBytes)} })

func isStandIn(image llm.Image) bool {
	return image.MIME == "" && len(image.Data) == picture.SmallBytes
}

// loadEntries reads a conversation after an entry, within the bound on images. Imports and
// earlier releases stored images unscaled; those that stay are read again and scaled.
func loadEntries(db store.Reader, id turn.ConversationID, after store.EntryID) (entries []store.Entry, err error) {
	var bound imageBound
	err = db.EachEntry(id, after, func(e store.Entry) error {
		for i, image := range e.Message.Images {
			if len(image.Data) > picture.SmallBytes {
				e.Message.Images[i] = standIn()
			}
		}
		entries = append(entries, e)
		bound.grew(entries)
		return nil
	})
	for i := 0; err == nil && i < len(entries); i++ {
		if slices.ContainsFunc(entries[i].Message.Images, isStandIn) {
			err = scaleStored(db, &entries[i])
		}
	}
	return entries, err
}

func scaleStored(db store.Reader, e *store.Entry) error {
	stored, err := db.Entry(e.ID)
	if err != nil {
		return err
	}
	m, originals := &e.Message, stored.Message.Images
	originals = originals[len(originals)-len(m.Images):]
	m.Images = nil
	for _, original := range originals {
		if small, err := scaled.of(original); err != nil {
			m.Text += noteUnreadable
		} else {
			m.Images = append(m.Images, small)
		}
	}
	return nil
}

// scaled spares each turn of a conversation from scaling the same stored images again.
var scaled = scaledImages{byDigest: map[[sha256.Size]byte]llm.Image{}}

const keptScaled = 40

type scaledImages struct {
	mu       sync.Mutex
	byDigest map[[sha256.Size]byte]llm.Image
}

func (s *scaledImages) of(original llm.Image) (llm.Image, error) {
	if len(original.Data) <= picture.SmallBytes {
		return original, nil
	}
	digest := sha256.Sum256(original.Data)
	s.mu.Lock()
	small, known := s.byDigest[digest]
	s.mu.Unlock()
	if known {
		return small, nil
	}
	small, err := picture.Fit(context.Background(), original)
	if err != nil {
		return small, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for other := range s.byDigest {
		if len(s.byDigest) >= keptScaled {
			delete(s.byDigest, other)
		}
	}
	s.byDigest[digest] = small
	return small, nil
}
