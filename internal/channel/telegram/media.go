package telegram

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/chat"
)

// media is a file, a place or a link, wherever the Bot API has one.
type media struct {
	Photo     []file `json:"photo"`
	LivePhoto *struct {
		file
		Photo []file `json:"photo"`
	} `json:"live_photo"`
	Voice     *file `json:"voice"`
	VoiceNote *file `json:"voice_note"`
	Audio     *struct {
		file
		Performer string `json:"performer"`
		Title     string `json:"title"`
	} `json:"audio"`
	Video     *file `json:"video"`
	VideoNote *file `json:"video_note"`
	Animation *file `json:"animation"`
	Document  *file `json:"document"`
	Sticker   *struct {
		file
		Emoji     string `json:"emoji"`
		Animated  bool   `json:"is_animated"`
		Video     bool   `json:"is_video"`
		Thumbnail *file  `json:"thumbnail"`
	} `json:"sticker"`

	Location *location `json:"location"`
	Venue    *struct {
		Location location `json:"location"`
		Title    string   `json:"title"`
		Address  string   `json:"address"`
	} `json:"venue"`
	Link *struct {
		URL string `json:"url"`
	} `json:"link"`
}

type file struct {
	ID    string `json:"file_id"`
	Size  int64  `json:"file_size"`
	Name  string `json:"file_name"`
	MIME  string `json:"mime_type"`
	Width int    `json:"width"`
}

type location struct {
	Latitude   float64 `json:"latitude"`
	Longitude  float64 `json:"longitude"`
	LivePeriod int64   `json:"live_period"`
}

func (l location) String() string {
	if l.LivePeriod > 0 {
		return fmt.Sprintf("[a live location, of which you get only the start: %.5f, %.5f]", l.Latitude, l.Longitude)
	}
	return fmt.Sprintf("[a location: %.5f, %.5f]", l.Latitude, l.Longitude)
}

func (m *media) addTo(b *chat.Body) { b.Say(m.inline(b)) }

// inline adds the media's file and others' words to a body, and returns what stands for it in the text.
func (m *media) inline(b *chat.Body) string {
	m.addFile(b)
	switch {
	case m.Audio != nil:
		b.Embed(chat.Join(" – ", m.Audio.Performer, m.Audio.Title))
	case m.Sticker != nil:
		return chat.Join(" ", "[a sticker]", m.Sticker.Emoji)
	case m.Venue != nil:
		// A venue is also a location. Its name comes from a directory of places.
		b.Embed(m.Venue.Title, m.Venue.Address)
		return m.Venue.Location.String()
	case m.Location != nil:
		b.Position = &chat.Position{Latitude: m.Location.Latitude, Longitude: m.Location.Longitude}
		return m.Location.String()
	case m.Link != nil:
		return m.Link.URL
	}
	return ""
}

// addFile reports whether there was a file to add. A live photo is also a photo, and an
// animation also a document.
func (m *media) addFile(b *chat.Body) bool {
	attach := func(f *file, name, mime string) bool {
		if f == nil || f.ID == "" {
			return false
		}
		b.Attachments = append(b.Attachments, chat.Attachment{
			Ref: f.ID, Size: f.Size, Name: cmp.Or(f.Name, name), MIME: cmp.Or(f.MIME, mime), Voice: f == m.Voice || f == m.VideoNote, Mute: m.Animation != nil,
		})
		return true
	}
	switch {
	case len(m.Photo) > 0:
		return attach(largest(m.Photo), "photo.jpg", "image/jpeg")
	case m.LivePhoto != nil:
		return attach(largest(m.LivePhoto.Photo), "photo.jpg", "image/jpeg") || attach(&m.LivePhoto.file, "video.mp4", "")
	case m.Audio != nil:
		return attach(&m.Audio.file, "audio.mp3", "audio/mpeg")
	case m.Sticker != nil && (m.Sticker.Animated || m.Sticker.Video):
		return attach(m.Sticker.Thumbnail, "sticker.webp", "image/webp")
	case m.Sticker != nil:
		return attach(&m.Sticker.file, "sticker.webp", "image/webp")
	}
	return attach(cmp.Or(m.Voice, m.VoiceNote), "voice.ogg", "audio/ogg") || attach(m.Video, "video.mp4", "") ||
		attach(m.VideoNote, "video.mp4", "video/mp4") || attach(m.Document, "", "") || attach(m.Animation, "animation.mp4", "")
}

func largest(sizes []file) *file {
	if len(sizes) == 0 {
		return nil
	}
	return new(slices.MaxFunc(sizes, func(a, b file) int { return cmp.Compare(a.Width, b.Width) }))
}
