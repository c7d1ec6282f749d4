package app

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/automation/workflow"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/backend"
	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/engine/middleware"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Extras are what a program that embeds Chela adds to it.
type Extras struct {
	Tools      []*tool.Tool
	Grants     []policy.Grant
	Commands   []command.Slow
	Sections   []func(*turn.Turn) string
	Middleware []middleware.Middleware
	Workflows  []*workflow.Workflow
	// Models stand in for the protocols of the models that they name.
	Models   map[string]func(llm.Info) llm.Model
	Channels []OwnChannel
	Files    func(store.Space) backend.Folder
	Bus      bus.Broker
	OnStart  []func(context.Context) error
	OnStop   []func(context.Context)
	// Opened, if set, is given an App that has started.
	Opened func(*App)
}

// An OwnChannel is a chat service that no config describes.
type OwnChannel struct {
	Name     string
	Settings *channel.Config
	Adapter  chat.Channel
}

func (a *App) addOwnChannel(c OwnChannel) error {
	taken := slices.ContainsFunc(config.Services(), func(s channel.Service) bool { return s.Name == c.Name })
	if taken || c.Name == turn.APIChannel || c.Name == turn.ProgramChannel || a.account(chat.Address{Channel: c.Name, Account: chat.DefaultAccount}) != nil {
		return fmt.Errorf("there is already a channel %s; give yours another name", c.Name)
	}
	return a.addAccount(channel.Service{Name: c.Name}, channel.AccountConfig{ID: chat.DefaultAccount, Config: c.Settings, Connect: func(channel.Link) (chat.Channel, error) { return c.Adapter, nil }})
}

func (a *App) runStartHooks() error {
	a.onClose(func(ctx context.Context) {
		for _, f := range a.Extras.OnStop {
			f(context.WithoutCancel(ctx))
		}
	})
	for _, f := range a.Extras.OnStart {
		if err := f(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

func (a *App) addExtras() error {
	a.tools, a.sections = append(a.tools, a.Extras.Tools...), append(a.sections, a.Extras.Sections...)
	for _, c := range a.Extras.Commands {
		if err := a.addSlowCommand(c); err != nil {
			return err
		}
	}
	for _, c := range a.Extras.Channels {
		if err := a.addOwnChannel(c); err != nil {
			return err
		}
	}
	a.wrappers = append(a.wrappers, a.Extras.Middleware...)
	return nil
}

func (a *App) addSlowCommand(slow command.Slow) error {
	c := slow.Command()
	if c.Name == "help" || slices.ContainsFunc(a.commands(), func(other command.Command) bool { return other.Name == c.Name }) {
		return fmt.Errorf("there is already a command /%s; give yours another name", c.Name)
	}
	a.slash, a.wrappers = append(a.slash, c), append(a.wrappers, slow.Middleware)
	return nil
}

// Address returns the request that build makes for an agent, or for the default one.
// If a service or a chat is named, that gets the reply too.
func (c *core) Address(build func(agent string) *turn.Request, agent, service, id string) (*turn.Request, error) {
	a := c.now()
	req := build(cmp.Or(agent, a.routes.Agents[0]))
	if err := a.policy.Roles.Check(req.Role); err != nil || service == "" && id == "" {
		return req, err
	}
	place, err := a.routes.Place(a.db.Reader, req.Agent(), service, id)
	if err == nil && place.Address.Chat == "" {
		err = turn.Notice(fmt.Sprintf("No owner is known on %s. Name the chat.", service))
	}
	req.ReplyTo, req.Group = &place, place.Group || place.Role != turn.Owner
	return req, err
}

// Publish submits a request.
func (c *core) Publish(ctx context.Context, req *turn.Request) error {
	return c.now().intake.Submit(ctx, req)
}

// Ask submits a request and waits for its result.
func (c *core) Ask(ctx context.Context, req *turn.Request, observe func(turn.Event)) (turn.Result, error) {
	return c.dispatcher.Follow(ctx, req.Run(), func() error { return c.Publish(ctx, req) }, observe)
}

// Tell sends a request's text to its ReplyTo, as it is.
func (c *core) Tell(req *turn.Request) error {
	if req.ReplyTo == nil || req.Text == "" {
		return turn.Notice("A verbatim message needs a text, and a channel or a chat.")
	}
	return c.now().db.Update(func(tx *store.Tx) error {
		if seen, err := tx.Seen(req.Run()); seen || err != nil {
			return err
		}
		return tx.Answer(req, turn.Done, c.secrets.Redact(req.Text))
	})
}
