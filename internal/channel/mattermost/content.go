package mattermost

import (
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
)

type post struct {
	ID      string   `json:"id"`
	Room    string   `json:"channel_id"`
	User    string   `json:"user_id"`
	Root    string   `json:"root_id"`
	Type    string   `json:"type"`
	Text    string   `json:"message"`
	Created int64    `json:"create_at"`
	Edited  int64    `json:"edit_at"`
	Deleted int64    `json:"delete_at"`
	FileIDs []string `json:"file_ids"`
	// Props are whatever the post's author has set, in any form.
	Props    map[string]codec.Raw `json:"props"`
	Metadata struct {
		Files []struct {
			ID   string `json:"id"`
			Name string `json:"name"`
			MIME string `json:"mime_type"`
			Size int64  `json:"size"`
		} `json:"files"`
		Embeds []struct {
			Data codec.Raw `json:"data"`
		} `json:"embeds"`
	} `json:"metadata"`
}

// An embed is the preview of a page, or of a post whose link was pasted, as forwarding does.
type embed struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Post        *post  `json:"post"`
}

// A card is what integrations attach to a post.
type card struct {
	Pretext string `json:"pretext"`
	Author  string `json:"author_name"`
	Title   string `json:"title"`
	Link    string `json:"title_link"`
	Text    string `json:"text"`
	Footer  string `json:"footer"`
	Fields  []struct {
		Title string    `json:"title"`
		Value codec.Raw `json:"value"`
	} `json:"fields"`
}

// plain returns a string's text, and any other value as it is written.
func plain(value codec.Raw) (text string) {
	if codec.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func (p *post) byProgram() bool {
	for _, name := range []string{"from_webhook", "from_bot", "from_plugin", "from_oauth_app"} {
		if plain(p.Props[name]) == "true" {
			return true
		}
	}
	return false
}

// body returns all that a post shows with a text, and the post that it links to.
func (p *post) body(text string) (body chat.Body, linked *post) {
	body.Say(text)
	for _, id := range p.FileIDs {
		file := chat.Attachment{Ref: id}
		for _, known := range p.Metadata.Files {
			if known.ID == id {
				file.Name, file.Size = known.Name, known.Size
				file.MIME, _, _ = strings.Cut(known.MIME, ";")
			}
		}
		body.Attachments = append(body.Attachments, file)
	}
	for _, shown := range p.Metadata.Embeds {
		var e embed
		// A picture's has no data.
		if codec.Unmarshal(shown.Data, &e) == nil && e.Post != nil {
			linked = e.Post
		}
		body.Embed(e.Title, e.Description)
	}
	var cards []card
	if attached, has := p.Props["attachments"]; has && codec.Unmarshal(attached, &cards) != nil {
		body.Miss("card")
	}
	for _, c := range cards {
		body.Embed(c.Pretext, c.Author, chat.Link(c.Title, c.Link), c.Text)
		for _, field := range c.Fields {
			body.Embed(chat.Join(": ", field.Title, plain(field.Value)))
		}
		body.Embed(c.Footer)
	}
	return body, linked
}
