package talk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/chela-agent/chela/internal/base/inflight"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/media"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

type messageArgs struct {
	Action    string `json:"action,omitzero" jsonschema:"send (default), react, edit or delete"`
	Message   string `json:"message,omitzero"`
	Media     string `json:"media,omitzero" jsonschema:"the path of a file to send"`
	Channel   string `json:"channel,omitzero"`
	Account   string `json:"accountId,omitzero"`
	Target    string `json:"target,omitzero" jsonschema:"a chat's id or a paired person's name; default: this chat, or else the owner's"`
	Thread    string `json:"threadId,omitzero"`
	MessageID string `json:"messageId,omitzero" jsonschema:"current (the user's; default of react), quoted (what the user replies to), last (your latest), words of a message of yours, or an id from send"`
	ReplyTo   string `json:"replyTo,omitzero" jsonschema:"a messageId for send to quote"`
	Emoji     string `json:"emoji,omitzero"`
	Remove    bool   `json:"remove,omitzero" jsonschema:"take the reaction back"`
}

type sendFileArgs struct {
	Path string `json:"path"`
}

// sendFile is the shortcut for a file that is wanted in the chat where it was asked for.
func sendFile() tool.Shortcut {
	s := tool.NewShortcut("send_file", "Send a file to this chat as an attachment.", llm.Example{},
		func(args sendFileArgs) (messageArgs, error) { return messageArgs{Media: args.Path}, nil })
	s.Offered = func(t *turn.Turn) bool { return t.Delivers() }
	return s
}

// A destination is a chat that a message goes to.
type destination struct {
	turn.Authority
	// known says that it is this chat, or is paired or named in the config.
	known bool
	// named says that it is another person, who was called by their name.
	named bool
}

// recipient returns where a message goes, and whether that is somebody else.
func (o Options) recipient(t *turn.Turn, args messageArgs) (to destination, other bool, err error) {
	if err := args.check(); err != nil {
		return to, false, err
	}
	here := t.Address
	if here.Chat != "" && cmp.Or(args.Channel, here.Channel) == here.Channel {
		args.Channel, args.Account, args.Target = here.Channel, cmp.Or(args.Account, here.Account), cmp.Or(args.Target, here.Chat)
	}
	same := here.Chat != "" && args.Channel == here.Channel && args.Account == here.Account && args.Target == here.Chat
	if args.Account != "" {
		args.Channel += ":" + args.Account
	}
	switch {
	case same && !t.Silent:
		to = destination{Authority: t.Authority, known: true}
	case same:
		to.Authority, err = o.Place(o.DB.Reader, t.Agent(), args.Channel, args.Target)
		to.Address, to.known = here, true
	default:
		to.Authority, to.known, err = o.Recipient(o.DB.Reader, t.Authority, args.Channel, args.Target)
		to.named = to.known && args.Target != "" && !strings.Contains(args.Target, to.Address.Chat) && o.Household.IsOther(t.Authority, to.Authority)
	}
	if err == nil && !same {
		err = o.Household.CheckMuted(o.DB.Reader, t.Authority, to.Authority)
	}
	if err != nil {
		return to, false, err
	}
	if to.Address.Chat == "" {
		return to, false, errors.New("no chat of the owner's is known; name a channel and a target")
	}
	// A channel that is open to anyone may give a stranger the owner's role.
	other = !same && (to.Role != turn.Owner || to.Group || !to.known || t.Role != turn.Owner)
	to.Address.Thread = cmp.Or(args.Thread, to.Address.Thread)
	return to, other, nil
}

func (o Options) messageNeeds(_ context.Context, t *turn.Turn, args messageArgs) ([]tool.Need, error) {
	to, other, err := o.recipient(t, args)
	if !other {
		return nil, err
	}
	return []tool.Need{tool.Risky(args.deed(o.Addressee(o.DB.Reader, t.Authority, to.Address)))}, err
}

func (o Options) message(ctx context.Context, t *turn.Turn, args messageArgs) (string, error) {
	to, other, err := o.recipient(t, args)
	if err != nil {
		return "", err
	}
	var files []chat.File
	if args.Media != "" {
		// The file's size is not known yet, so this waits until no other large one is in memory.
		release, err := inflight.Files.Reserve(ctx, math.MaxInt64)
		if err != nil {
			return "", err
		}
		defer release()
		file, err := o.Open(t, args.Media)
		if err != nil {
			return "", fmt.Errorf("cannot send %s: %w", args.Media, err)
		}
		files = append(files, file)
		if to.Session != t.Session {
			// The other session's history needs some text for the file.
			args.Message = cmp.Or(args.Message, markdown.Literal(file.Name))
		}
	}
	frame := gate.FrameOf(ctx)
	var reply chat.Reply
	// The message is looked up within the step, as a deletion that has been made would not find it again.
	result, err := frame.Once("send", func() (_ llm.Message, err error) {
		if reply, err = o.compose(t, to.Address, args); reply.Act == "" && reply.Text != "" {
			reply.Name = nameOf(t.Claim.Run, frame.Key)
		}
		return llm.Message{Text: o.queued(to, reply)}, err
	}, func(tx *store.Tx) error {
		if to.Session == t.Session || reply.Act != "" && reply.Act != chat.Edit {
			// This session's history already has the call, so only the chat is told.
			return tx.QueueReply("", to.Address, reply, files)
		}
		telling := outbox.Telling{Run: turn.RunID(fmt.Sprint(t.Claim.Run, frame.Key)), To: to.Authority, Why: "You sent this from another session.", Text: reply.Text, As: reply, Outside: t.Outside.Sources(), Files: files}
		if to.named {
			o.sign(tx.Reader, t, &telling)
		}
		return outbox.Tell(tx, telling)
	})
	if err == nil && args.Media != "" && (to.Session == t.Session || t.Silent && !other) {
		// A file that the turn has made then does not go with its reply too.
		_, err = frame.Once(gate.StepName(media.SentStep(t, args.Media)), func() (llm.Message, error) { return llm.Message{}, nil }, nil)
	}
	if err != nil {
		return "", err
	}
	return result.Text, nil
}

// queued says what is known of a message that has just been put in the outbox.
func (o Options) queued(to destination, reply chat.Reply) string {
	text := fmt.Sprintf("Queued for %s on %s. Its arrival is not confirmed.", to.Address.Chat, to.Address.Channel)
	if reply.Act != "" {
		text = fmt.Sprintf("Queued on %s. If the service refuses, the chat is told. If nothing more needs saying, reply %s.", to.Address.Channel, turn.NoReply)
	}
	if _, edits := o.Abilities(to.Address); edits && reply.Name != "" {
		text += idMark + reply.Name + "."
	}
	if !to.known {
		text += " That chat is not paired, so it may not exist or may refuse the message."
	}
	if !o.Serving {
		text += " Nothing is sent until `chela gateway` runs."
	}
	return text
}
