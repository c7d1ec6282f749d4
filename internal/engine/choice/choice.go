// Package choice sends messages whose reader picks an option: by a button, or by its number in
// a chat that has none. An answer is a command, so it takes effect once and calls no model.
package choice

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/shortcode"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	// keep is how long a button works, and keepNumbers how long a bare number stands for one.
	keep, keepNumbers = 30 * 24 * time.Hour, 24 * time.Hour
	// maxEditedBytes keeps a message with its answer within one message of every service.
	maxEditedBytes = 1400
)

// A Handler acts on an answer, in its transaction, and returns what the message then says of it.
type Handler func(tx *store.Tx, call feature.Call, c store.Choice, option int) (string, error)

// Choices sends choices and takes their answers.
type Choices struct {
	db         *store.DB
	hasButtons func(chat.Address) bool
	kinds      map[string]Handler
	awaited    map[string]Waits
}

// New returns choices that have no kinds yet.
func New(db *store.DB, hasButtons func(chat.Address) bool) *Choices {
	return &Choices{db: db, hasButtons: hasButtons, kinds: map[string]Handler{}, awaited: map[string]Waits{}}
}

// Handle says who acts on the answers of a kind. It may only be called while features are built.
func (s *Choices) Handle(kind string, h Handler) { s.kinds[kind] = h }

// HasButtons reports whether a chat shows buttons, and so needs no numbers.
func (s *Choices) HasButtons(in chat.Address) bool {
	return in.Channel == turn.APIChannel || s.hasButtons(in)
}

// Feature returns the command that buttons send, the reading of numbers, and the list of what waits.
func (s *Choices) Feature() feature.Feature {
	return feature.Feature{
		Commands:  []feature.Command{{Name: "pick", Description: "answer a message that has buttons", Hidden: true, Run: s.pick}},
		Receiving: s.readNumber,
		Methods:   func(table rpc.Table) { WaitingMethod.Serve(table, s.waiting) },
		Listeners: []store.Listener{store.Finishing.On(s.endNumbers)},
	}
}

func command(id string, option int) string { return fmt.Sprintf("/pick %s %d", id, option+1) }

// Buttons returns those of a choice.
func Buttons(c store.Choice) (buttons []chat.Button) {
	for i, label := range c.Options {
		buttons = append(buttons, chat.Button{Label: label, Command: command(c.ID, i)})
	}
	return buttons
}

// Put is [Choices.Offer] for the person of a turn, and sends the message. A browser reads it from the store instead.
func (s *Choices) Put(tx *store.Tx, t *turn.Turn, content store.ChoiceContent) error {
	question, err := s.Offer(tx, t.Claim.Run, t.Authority, t.User(), content)
	if err != nil || !t.HasChat() {
		return err
	}
	return tx.QueueDelivery("", t.Address, question)
}

// Offer stores a choice of a run that a user may answer in a chat, and returns the message to send there.
func (s *Choices) Offer(tx *store.Tx, run turn.RunID, to turn.Authority, user string, content store.ChoiceContent) (chat.Reply, error) {
	c := store.Choice{ID: shortcode.New(), Run: run, To: to.Address, User: user, ChoiceContent: content}
	reply := chat.Reply{Text: c.Text, Buttons: Buttons(c)}
	if !s.HasButtons(c.To) {
		open, err := tx.NumberedChoices(c.To, time.Now().Add(-keepNumbers))
		if err != nil {
			return reply, err
		}
		// Two messages that wait together share no number.
		c.FirstNumber = 1
		for _, other := range open {
			c.FirstNumber = max(c.FirstNumber, other.FirstNumber+len(other.Options))
		}
		reply.Text += "\n\nReply with a number:\n" + Numbered(c.Options, c.FirstNumber)
	}
	var err error
	if c.Conversation, err = tx.OpenConversation(to.Session, to.User()); err != nil {
		return reply, err
	}
	return reply, tx.AddChoice(c, reply.Buttons[0].Command, keep)
}

// Numbered lists options in Markdown, from a number on.
func Numbered(options []string, first int) string {
	var lines []string
	for i, label := range options {
		lines = append(lines, fmt.Sprintf("%d. %s", first+i, label))
	}
	return "\n" + strings.Join(lines, "\n")
}

func mayAnswer(c store.Choice, by *turn.Authority) bool {
	sameChat := c.To.Channel == by.Address.Channel && c.To.Account == by.Address.Account && c.To.Chat == by.Address.Chat
	forOwners := strings.HasPrefix(c.User, turn.APIChannel+":") && by.Role == turn.Owner
	if c.To.Channel == turn.APIChannel {
		return c.User == by.User()
	}
	return sameChat && (!by.Group || c.User == by.User() || forOwners)
}

func (s *Choices) pick(tx *store.Tx, call feature.Call) (string, error) {
	id, digits, _ := strings.Cut(call.Args, " ")
	number, _ := strconv.Atoi(strings.TrimSpace(digits))
	c, err := tx.Choice(id)
	handle := s.kinds[c.Kind]
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return "", err
	case handle == nil || number < 1 || number > len(c.Options):
		return "", turn.Notice("That button no longer works. Write what you want instead.")
	case !mayAnswer(c, &call.Authority):
		return "", turn.Notice("That is for someone else to answer.")
	case c.Answer != "":
		return "", turn.Notice("That has been answered: " + c.Answer)
	}
	outcome, err := handle(tx, call, c, number-1)
	if err != nil {
		return "", err
	}
	outcome = cmp.Or(outcome, "✓ "+markdown.Literal(c.Options[number-1]))
	if err := tx.AnswerChoice(c.ID, outcome); err != nil {
		return "", err
	}
	if c.To.Channel == turn.APIChannel {
		return "", nil // A browser shows the answer in the place of the buttons.
	} else if c.Message == "" || !s.hasButtons(c.To) || len(c.Text) > maxEditedBytes {
		return outcome, nil
	}
	// The answer takes the place of the buttons, and needs no message of its own.
	return "", tx.QueueDelivery("", call.Address, chat.Reply{Text: c.Text + "\n\n" + outcome, Replaces: c.Message})
}

// readNumber makes the press of a button out of a message that is only its number.
func (s *Choices) readNumber(m chat.Message, req *turn.Request) (taken bool, err error) {
	number, notNumber := strconv.Atoi(strings.TrimRight(strings.TrimSpace(m.Text), ".)"))
	if notNumber != nil || req.Role == "" || m.Forwarded || m.Edited || m.Bot || len(m.Attachments) > 0 || s.hasButtons(m.Address) {
		return false, nil
	}
	open, err := s.db.NumberedChoices(m.Address, time.Now().Add(-keepNumbers))
	for _, c := range open {
		if option := number - c.FirstNumber; option >= 0 && option < len(c.Options) && mayAnswer(c, &req.Authority) {
			req.Text = command(c.ID, option)
		}
	}
	return false, err
}

// endNumbers lets a number be the answer to what the model has just said, and not to an older message.
func (s *Choices) endNumbers(tx *store.Tx, e store.Ending) error {
	req := e.Request
	if req.Origin != turn.FromUser || e.Conversation == 0 || !req.Delivers() || s.hasButtons(req.Address) {
		return nil
	}
	return tx.EndNumbers(req.Address, req.User(), e.Run)
}
