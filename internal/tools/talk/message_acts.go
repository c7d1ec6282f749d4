package talk

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/emoji"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// The words by which the model names a message. It never sees a service's own ids.
const (
	currentMessage = "current"
	quotedMessage  = "quoted"
	lastMessage    = "last"
)

// recentReplies is how far back the id of a message is looked for.
const recentReplies = 1000

var errUnknownMessage = errors.New(`name the message as "current" (the one that you answer), "quoted" (the one that it replies to), ` +
	`"last" (your latest), by words of it, or by the id that you got when you sent it to that chat`)

// nameOf returns the id of the message that a call sends.
func nameOf(run turn.RunID, call store.CallKey) string {
	sum := sha256.Sum256(fmt.Append(nil, run, call))
	return fmt.Sprintf("m%x", sum[:5])
}

func (a messageArgs) check() error {
	switch chat.Act(a.Action) {
	case "", "send":
		if strings.TrimSpace(a.Message+a.Media) == "" {
			return errors.New("give a message or media to send")
		}
		return nil
	case chat.Edit:
		if strings.TrimSpace(a.Message) == "" {
			return errors.New("give the whole new text as message")
		}
	case chat.React, chat.Delete:
	default:
		return errors.New(`the action is "send", "react", "edit" or "delete"`)
	}
	if a.Media != "" {
		return errors.New(`only "send" takes media`)
	}
	return nil
}

// compose returns what a call puts in the outbox, but for its file and the name of a new message.
func (o Options) compose(t *turn.Turn, to chat.Address, args messageArgs) (reply chat.Reply, err error) {
	reacts, edits := o.Abilities(to)
	switch act := chat.Act(args.Action); act {
	case chat.React:
		symbol, ok := emoji.Parse(args.Emoji)
		if !ok {
			return reply, errors.New("give one emoji, such as 👍, also to remove it")
		} else if !reacts {
			return reply, fmt.Errorf("%s has no reactions here; say it in words", to.Channel)
		}
		reply, err = o.about(t, to, cmp.Or(args.MessageID, currentMessage))
		if reply.Act, reply.Text = act, symbol; args.Remove {
			reply.Act = chat.Unreact
		}
		return reply, err
	case chat.Edit, chat.Delete:
		if !edits {
			return reply, fmt.Errorf("%s cannot change or delete a message here; send a correction", to.Channel)
		} else if t.InGroup() && t.Role != turn.Owner {
			return reply, errors.New("in a group, only an owner can have a message changed or deleted, since it may answer someone else; send a correction")
		}
		if reply, err = o.about(t, to, cmp.Or(args.MessageID, quotedIfAny(t, to))); err == nil && reply.About == "" {
			err = errors.New("that is not one of your replies, and only those can be changed or deleted")
		}
		if reply.Act = act; act == chat.Edit {
			reply.Text, reply.Name = args.Message, reply.About
		}
		return reply, err
	}
	if args.ReplyTo != "" {
		reply, err = o.about(t, to, args.ReplyTo)
	}
	reply.Text, reply.Quotes = args.Message, args.ReplyTo != ""
	return reply, err
}

func isHere(t *turn.Turn, to chat.Address) bool {
	return t.Delivers() && to.Channel == t.Address.Channel && to.Account == t.Address.Account && to.Chat == t.Address.Chat
}

// quotedIfAny takes a message that quotes another to mean that one.
func quotedIfAny(t *turn.Turn, to chat.Address) string {
	if isHere(t, to) && t.QuotedHandle != "" {
		return quotedMessage
	}
	return ""
}

// about returns a reply that concerns a message. In another chat, only an id names one.
func (o Options) about(t *turn.Turn, in chat.Address, message string) (chat.Reply, error) {
	here := isHere(t, in)
	switch {
	case here && message == currentMessage && t.Handle != "":
		return chat.Reply{Answers: t.Handle}, nil
	case here && message == quotedMessage && t.QuotedHandle != "":
		name, err := o.DB.NameOfSent(in, t.QuotedHandle)
		if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return chat.Reply{Answers: t.QuotedHandle, About: name}, err
	case here && (message == currentMessage || message == quotedMessage):
		return chat.Reply{}, fmt.Errorf("there is no %s message that this chat can refer to", message)
	}
	names, err := o.DB.ReplyNames(in, recentReplies)
	switch {
	case err != nil:
		return chat.Reply{}, err
	case here && message == lastMessage && len(names) == 0:
		return chat.Reply{}, errors.New("no earlier reply of yours is known in this chat")
	case here && message == lastMessage:
		return chat.Reply{About: names[0]}, nil
	case slices.Contains(names, message):
		return chat.Reply{About: message}, nil
	case !here:
		return chat.Reply{}, errUnknownMessage
	}
	all, err := o.saidIn(t, names)
	if err != nil {
		return chat.Reply{}, err
	}
	name, err := pick(all, message)
	return chat.Reply{About: name}, err
}

// deed says what a call does to someone else's chat, for the question that it may raise.
func (a messageArgs) deed(whom string) string {
	switch chat.Act(a.Action) {
	case chat.React:
		return fmt.Sprintf("change a reaction in the chat with %s: %s", whom, a.Emoji)
	case chat.Edit:
		return fmt.Sprintf("change a message to %s into this: %s", whom, a.Message)
	case chat.Delete:
		return "delete a message to " + whom
	}
	if a.Media != "" {
		a.Message = fmt.Sprintf("the file %q\n%s", a.Media, a.Message)
	}
	return fmt.Sprintf("send %s this: %s", whom, a.Message)
}
