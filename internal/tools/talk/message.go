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
	Action  string `json:"action,omitzero" jsonschema:"send"`
	Message string `json:"message,omitzero"`
	Media   string `json:"media,omitzero" jsonschema:"the path of a file to send"`
	Channel string `json:"channel,omitzero"`
	Account string `json:"accountId,omitzero"`
	Target  string `json:"target,omitzero" jsonschema:"a chat's id or a paired person's name; default: this chat, or else the owner's"`
	Thread  string `json:"threadId,omitzero"`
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
	if args.Action != "" && args.Action != "send" || strings.TrimSpace(args.Message+args.Media) == "" {
		return to, false, errors.New(`the only action is "send", and it needs a message or media`)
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
	if args.Media != "" {
		args.Message = fmt.Sprintf("the file %q\n%s", args.Media, args.Message)
	}
	return []tool.Need{tool.Risky(fmt.Sprintf("send %s this: %s", o.Addressee(o.DB.Reader, t.Authority, to.Address), args.Message))}, err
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
	_, err = frame.Once("send", func() (llm.Message, error) { return llm.Message{}, nil }, func(tx *store.Tx) error {
		if to.Session == t.Session {
			// This session's history already has the call, so only the chat is told.
			return tx.QueueReply("", to.Address, chat.Reply{Text: args.Message}, files)
		}
		telling := outbox.Telling{Run: turn.RunID(fmt.Sprint(t.Claim.Run, frame.Key)), To: to.Authority, Why: "You sent this from another session.", Text: args.Message, Outside: t.Outside.Sources(), Files: files}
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
	return o.queued(to), nil
}

// queued says what is known of a message that has just been put in the outbox.
func (o Options) queued(to destination) string {
	text := fmt.Sprintf("Queued for %s on %s. Its arrival is not confirmed.", to.Address.Chat, to.Address.Channel)
	if !to.known {
		text += " That chat is not paired, so it may not exist or may refuse the message."
	}
	if !o.Serving {
		text += " Nothing is sent until `chela gateway` runs."
	}
	return text
}
