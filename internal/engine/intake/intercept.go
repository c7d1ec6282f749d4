package intake

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/turn"
)

// An Interceptor may take a message before anything is stored of it, as the answer to a
// question of Chela's own. It then records that the request was seen. remove deletes the message
// from its chat, and reports whether it could.
type Interceptor func(req *turn.Request, m chat.Message, remove func() bool) (taken bool, err error)

// removeTimeout is how long a chat service gets to delete a message.
const removeTimeout = 10 * time.Second

// intercept offers a person's direct message to [Intake.Intercept], unless it is a command that
// exists. A password may well begin with a slash. channel is nil for the API.
func (in *Intake) intercept(ctx context.Context, req *turn.Request, m chat.Message, channel chat.Channel) (bool, error) {
	if in.Intercept == nil || req.Group || req.Origin != turn.FromUser || req.Work != nil {
		return false, nil
	}
	if command.Is(m.Text) {
		name := strings.ToLower(strings.Fields(m.Text)[0][1:])
		if slices.ContainsFunc(in.Commands.Available(turn.Owner), func(c feature.Command) bool { return c.Name == name }) {
			return false, nil
		}
	}
	return in.Intercept(req, m, func() bool {
		ctx, cancel := context.WithTimeout(ctx, removeTimeout)
		defer cancel()
		editor, edits := chat.As[chat.Editor](channel)
		return edits && m.Deletable && editor.Delete(ctx, m.Address, m.Handle) == nil
	})
}
