package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/engine/choice"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	questionKind = "mcp"
	// answerTime is how long a person has for each question, and answerPoll how often that is looked for.
	answerTime, answerPoll = 5 * time.Minute, 250 * time.Millisecond
	maxButtons             = 8
	maxAskedBytes          = 800

	accepted, declined, skipped = "accept", "decline", "skip"
)

// A question is one that a person is being asked. It is stored, since the answer may come to another node.
type question struct {
	ID    string     `json:"id"`
	Run   turn.RunID `json:"run"`
	Until time.Time  `json:"until"`
	// Field is nil for one that only wants a yes or a no.
	Field *field `json:"field,omitzero"`
	// Buttons has what each of its buttons answers.
	Buttons []answer `json:"buttons"`
	Answer  *answer  `json:"answer,omitzero"`
}

type answer struct {
	Action string    `json:"action"`
	Value  codec.Raw `json:"value,omitzero"`
}

func questionTo(who turn.Authority) store.State[question] {
	return store.State[question](fmt.Sprintf("mcp question to %q in %q", who.User(), who.Session))
}

// typed reports whether the answer is not among the buttons.
func (q question) typed() bool {
	return q.Field != nil && (len(q.Field.options()) == 0 || len(q.Field.options()) > maxButtons || q.Field.Schema.Type == "array")
}

// openQuestion returns the question that a person can answer now, if there is one.
func openQuestion(db store.Reader, who turn.Authority) (q question, open bool, err error) {
	if q, err = questionTo(who).Get(db); err != nil || q.ID == "" || q.Answer != nil || time.Now().After(q.Until) {
		return q, false, err
	}
	result, err := db.Result(q.Run)
	return q, result.Status == turn.Running, err
}

// questions puts servers' questions to people, one field a message.
type questions struct {
	db      *store.DB
	choices *choice.Choices
}

// ask has the person of a turn fill in a form, or visit a page. Its error says why they could not.
func (p *questions) ask(ctx context.Context, t *turn.Turn, server string, params *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	if p == nil || t == nil || !t.Delivers() && !t.Browser || t.Origin != turn.FromUser {
		return nil, errors.New("such a question can be put only to a person who has just written from a chat app or the dashboard")
	}
	text := fmt.Sprintf("The MCP server %s asks:\n%s", markdown.Literal(server), asked(params.Message))
	fields, err := fieldsOf(params.RequestedSchema)
	if err != nil {
		return nil, err
	}
	yes := "Accept"
	if params.URL != "" {
		page, err := url.Parse(params.URL)
		if err != nil || page.Scheme != "https" && page.Scheme != "http" || len(params.URL) > 2*maxAskedBytes || t.InGroup() {
			return nil, errors.New("it wants a page opened, which takes a web address and a direct chat")
		}
		text += fmt.Sprintf("\n\nIt wants you to open this page on %s. Do that only if you trust it:\n%s", markdown.Literal(page.Hostname()), markdown.Literal(params.URL))
		yes = "Done"
	}
	result := &sdk.ElicitResult{Action: accepted}
	if len(fields) == 0 {
		given, err := p.put(ctx, t, text, question{Buttons: []answer{{Action: accepted}}}, []string{yes})
		if result.Action = given.Action; given.Action == accepted && params.URL == "" {
			result.Content = map[string]any{}
		}
		return result, err
	}
	result.Content = map[string]any{}
	for i, f := range fields {
		given, err := p.putField(ctx, t, text, f)
		if err != nil || given.Action == declined {
			return &sdk.ElicitResult{Action: declined}, err
		}
		var value any
		if given.Action == accepted && codec.Unmarshal(given.Value, &value) == nil {
			result.Content[f.Name] = value
		}
		text = fmt.Sprintf("For %s, question %d of %d:", markdown.Literal(server), i+2, len(fields))
	}
	return result, nil
}

// asked sets a server's words off, so that they cannot pass for Chela's.
func asked(text string) string {
	return chat.SetOff(markdown.Literal(textfile.Excerpt(text, maxAskedBytes)))
}

func (p questions) putField(ctx context.Context, t *turn.Turn, text string, f field) (answer, error) {
	q := question{Field: &f}
	text += "\n\n" + asked(chat.Join(": ", cmp.Or(f.Schema.Title, f.Name), f.Schema.Description))
	var labels []string
	for _, o := range f.options() {
		value, err := codec.Marshal(o.value)
		if err != nil {
			return answer{}, err
		}
		q.Buttons, labels = append(q.Buttons, answer{accepted, value}), append(labels, textfile.Excerpt(o.label, 60))
	}
	if q.typed() {
		if len(labels) > 0 {
			text += "\n" + asked(strings.Join(labels, ", "))
		}
		text += "\n\nWrite your answer" + map[bool]string{true: " after /answer"}[t.Browser] + ". It goes to that server, so give no password. It must be " + markdown.Literal(textfile.Excerpt(f.wants(), 200)) + "."
		q.Buttons, labels = nil, nil
	}
	if !f.Required {
		q.Buttons, labels = append(q.Buttons, answer{Action: skipped}), append(labels, "Skip")
	}
	return p.put(ctx, t, text, q, labels)
}

// put sends a question with a further button that declines, and waits for its answer.
func (p questions) put(ctx context.Context, t *turn.Turn, text string, q question, labels []string) (answer, error) {
	q.ID, q.Run, q.Until, q.Buttons = shortcode.New(), t.Claim.Run, time.Now().Add(answerTime), append(q.Buttons, answer{Action: declined})
	state := questionTo(t.Authority)
	err := p.db.Advance(t.Claim, func(tx *store.Tx) error {
		if _, open, err := openQuestion(tx.Reader, t.Authority); open || err != nil {
			return cmp.Or(err, errors.New("the user has yet to answer another server"))
		}
		if q.typed() && !p.choices.HasButtons(t.Address) {
			// Here a number would pick an option, and so could not be the answer.
			text += "\n\nOr send /answer " + strings.ToLower(strings.Join(append(labels, "decline"), " or /answer ")) + "."
			return errors.Join(state.Set(tx, q), tx.QueueDelivery("", t.Address, chat.Reply{Text: text}))
		}
		content := store.ChoiceContent{Kind: questionKind, Subject: q.ID, Text: text, Options: append(labels, "Decline")}
		return errors.Join(state.Set(tx, q), p.choices.Put(tx, t, content))
	})
	if err != nil {
		return answer{}, err
	}
	defer p.db.Update(state.Delete) //nolint:errcheck // A question that stays has expired soon.
	for time.Now().Before(q.Until) {
		select {
		case <-ctx.Done():
			return answer{}, errors.New("the request ended first")
		case <-time.After(answerPoll):
		}
		if now, err := state.Get(p.db.Reader); err != nil || now.Answer != nil {
			return *cmp.Or(now.Answer, &answer{}), err
		}
	}
	return answer{}, fmt.Errorf("no answer came within %s", answerTime)
}

const errOver = turn.Notice("No server is waiting for that answer now.")

// isAsked reports whether a choice is the question that a server waits on now.
func isAsked(db store.Reader, by turn.Authority, c store.Choice) (bool, error) {
	q, open, err := openQuestion(db, by)
	return open && q.ID == c.Subject, err
}

func pressed(tx *store.Tx, call feature.Call, c store.Choice, option int) (string, error) {
	q, open, err := openQuestion(tx.Reader, call.Authority)
	if !open || q.ID != c.Subject {
		return "", cmp.Or[error](err, errOver)
	}
	q.Answer = &q.Buttons[option]
	return "", questionTo(call.Authority).Set(tx, q)
}

// written is /answer.
func written(tx *store.Tx, call feature.Call) (string, error) {
	q, open, err := openQuestion(tx.Reader, call.Authority)
	if !open || q.Field == nil {
		return "", cmp.Or[error](err, errOver)
	}
	q.Answer = &answer{Action: strings.ToLower(strings.TrimSpace(call.Args))}
	if q.Answer.Action != declined && (q.Answer.Action != skipped || q.Field.Required) {
		value, err := q.Field.parse(call.Args)
		if q.Answer.Action = accepted; err == nil {
			q.Answer.Value, err = codec.Marshal(value)
		}
		if err != nil {
			// A slip is a part of the exchange, and no failure to report.
			return "That does not fit: " + markdown.Literal(textfile.Excerpt(err.Error(), maxAskedBytes)) + ". Answer again, or send /answer decline.", nil //nolint:nilerr // See above.
		}
	}
	return "✓", questionTo(call.Authority).Set(tx, q)
}

// readAnswer takes a person's next message for the answer that they were asked to write.
func (p questions) readAnswer(m chat.Message, req *turn.Request) (taken bool, err error) {
	if req.Role == "" || req.Text == "" || strings.HasPrefix(req.Text, "/") || m.Forwarded || m.Edited || m.Bot || len(m.Attachments) > 0 {
		return false, nil
	}
	q, open, err := openQuestion(p.db.Reader, req.Authority)
	if open && q.Field != nil {
		// Where there are buttons, other words are for the model.
		if _, unfit := q.Field.parse(req.Text); unfit == nil || q.typed() {
			req.Text = "/answer " + req.Text
		}
	}
	return false, err
}
