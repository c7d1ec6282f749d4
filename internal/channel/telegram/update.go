package telegram

import "github.com/chela-agent/chela/internal/base/codec"

// These are the parts of an update that Chela reads. The library's own types take half a
// megabyte to decode, and fail a whole poll on a variant that is newer than they are.

type update struct {
	ID      int64    `json:"update_id"`
	Message *message `json:"message"`
	Edited  *message `json:"edited_message"`
	Press   *press   `json:"callback_query"`
}

type press struct {
	ID      string   `json:"id"`
	From    user     `json:"from"`
	Message *message `json:"message"`
	Data    string   `json:"data"`
}

type user struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
}

type room struct {
	ID      int64  `json:"id"`
	Type    string `json:"type"`
	IsForum bool   `json:"is_forum"`
}

type message struct {
	ID       int64 `json:"message_id"`
	From     *user `json:"from"`
	Chat     room  `json:"chat"`
	Date     int64 `json:"date"`
	EditDate int64 `json:"edit_date"`

	ThreadID       int64    `json:"message_thread_id"`
	IsTopicMessage bool     `json:"is_topic_message"`
	Album          string   `json:"media_group_id"`
	ReplyTo        *message `json:"reply_to_message"`
	ExternalReply  *message `json:"external_reply"`
	Quote          *message `json:"quote"`

	Text            string   `json:"text"`
	Caption         string   `json:"caption"`
	Entities        []entity `json:"entities"`
	CaptionEntities []entity `json:"caption_entities"`

	Photo     []file `json:"photo"`
	Voice     *file  `json:"voice"`
	Audio     *file  `json:"audio"`
	Video     *file  `json:"video"`
	VideoNote *file  `json:"video_note"`
	Document  *file  `json:"document"`

	Sticker *struct {
		Emoji string `json:"emoji"`
	} `json:"sticker"`
	Location *struct {
		Latitude  float64 `json:"latitude"`
		Longitude float64 `json:"longitude"`
	} `json:"location"`
	Contact *struct {
		user
		PhoneNumber string `json:"phone_number"`
	} `json:"contact"`
	Poll *struct {
		Question string `json:"question"`
	} `json:"poll"`

	// Of these, it matters only whether they are there.
	SenderChat    *codec.Raw `json:"sender_chat"`
	ForwardOrigin *codec.Raw `json:"forward_origin"`
	TopicCreated  *codec.Raw `json:"forum_topic_created"`
	Story         *codec.Raw `json:"story"`
	Dice          *codec.Raw `json:"dice"`
}

type entity struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

type file struct {
	ID    string `json:"file_id"`
	Size  int64  `json:"file_size"`
	Name  string `json:"file_name"`
	MIME  string `json:"mime_type"`
	Width int    `json:"width"`
}
