package turn

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// requestFields is a [Request] without its JSON methods.
type requestFields Request

// storedRequest is a request as the bus carries it and the inbox stores it. This is a
// released format.
type storedRequest struct {
	requestFields
	// Chore names the kind of work. That of a [Command] is a slash and its name.
	Chore string   `json:"chore,omitzero"`
	Call  llm.Call `json:"call,omitzero"`
	// ReplyTo may hold a whole request, of which only the authority counts.
	ReplyTo codec.Raw `json:"replyTo,omitzero"`
}

// MarshalJSONTo implements [json.MarshalerTo].
func (r Request) MarshalJSONTo(out *jsontext.Encoder) (err error) {
	stored := storedRequest{requestFields: requestFields(r)}
	switch work := r.Work.(type) {
	case Compact:
		stored.Chore = "compact"
	case ShowContext:
		stored.Chore = "context"
	case Note:
		stored.Chore, stored.Seed = "note", work.Messages
	case Invoke:
		stored.Chore, stored.Call = "invoke", work.Call
	case Command:
		stored.Chore = "/" + work.Name
	}
	if r.ReplyTo != nil {
		if stored.ReplyTo, err = codec.Marshal(r.ReplyTo); err != nil {
			return err
		}
	}
	return json.MarshalEncode(out, &stored)
}

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (r *Request) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var stored storedRequest
	if err := json.UnmarshalDecode(in, &stored); err != nil {
		return err
	}
	*r = Request(stored.requestFields)
	switch stored.Chore {
	case "":
	case "compact":
		r.Work = Compact{}
	case "context":
		r.Work = ShowContext{}
	case "note":
		r.Work, r.Seed = Note{Messages: r.Seed}, nil
	case "invoke":
		r.Work = Invoke{Call: stored.Call}
	default:
		r.Work = Command{Name: strings.TrimPrefix(stored.Chore, "/")}
	}
	if stored.ReplyTo == nil {
		return nil
	}
	return codec.Unmarshal(stored.ReplyTo, &r.ReplyTo)
}
