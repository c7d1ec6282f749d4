package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// Parts are what plugins join.
type Parts struct {
	// Builtin has the features whose names a plugin must not take.
	Builtin *feature.Set
	// AddChannel connects a plugin's chat service.
	AddChannel func(name string, settings *channel.Config, adapter chat.Channel) error
	// IsAdmin reports whether a request has the owner's token.
	IsAdmin func(*http.Request) bool
}

// Feature returns what the plugins have registered. A fault of one costs only that part of it.
func (p *Plugins) Feature(parts Parts) feature.Feature {
	f := feature.Feature{Methods: p.serve, Problems: p.problems, ReviewCall: p.review, Routes: map[string]http.Handler{}}
	h := p.host
	if h == nil {
		return f
	}
	f.AroundTurn, f.AroundReply = h.aroundTurn, h.aroundReply(p.env.DB.Reader)
	f.AroundCall, f.AroundModel, f.Compacting = h.aroundTool, h.aroundModel, h.compacting
	f.Listeners = []store.Listener{
		store.Delivered.On(func(to chat.Address) { h.Sent(to.Chat) }),
		store.SessionChanged.On(func(change store.SessionChange) {
			if change.Reason == "reset" {
				h.Reset(change.Key)
			}
		}),
	}
	if p.env.Serving {
		f.Start = func() error {
			h.Serve(p.catalog)
			return nil
		}
	}
	for _, c := range p.catalog {
		f.Routes["/plugins/"+c.ID+"/"] = h.Routes(c, parts.IsAdmin)
		p.faults[c.ID] = errors.Join(p.addTools(&f, c, parts.Builtin), p.addCommands(&f, c, parts.Builtin), p.addChannels(c, parts))
	}
	return f
}

func (p *Plugins) review(ctx context.Context, t *turn.Turn, call tool.ReviewedCall) (verdict tool.Verdict, err error) {
	if p.host != nil {
		verdict, err = p.host.guard(ctx, t, call)
	}
	return verdict, cmp.Or(err, p.unguarded)
}

func (p *Plugins) addTools(f *feature.Feature, c Catalog, builtin *feature.Set) error {
	tools, err := p.host.Tools(c)
	tools = slices.DeleteFunc(tools, func(t *tool.Tool) bool {
		taken := slices.ContainsFunc(builtin.Tools(), func(own *tool.Tool) bool { return tool.Canonical(own.Name) == tool.Canonical(t.Name) })
		if taken {
			err = errors.Join(err, fmt.Errorf("its tool %s has the name of a built-in one", t.Name))
		}
		return taken
	})
	set, setErr := tool.NewSet(tools...)
	f.ToolSources = append(f.ToolSources, func(*turn.Turn) *tool.Set { return set })
	return errors.Join(err, setErr)
}

func (p *Plugins) addCommands(f *feature.Feature, c Catalog, builtin *feature.Set) (err error) {
	for _, command := range p.host.Commands(c) {
		if taken := feature.CheckCommand(command.Name, slices.Concat(builtin.Commands(), f.Commands)); taken != nil {
			err = errors.Join(err, taken)
			continue
		}
		f.Commands = append(f.Commands, command)
	}
	return err
}

func (p *Plugins) addChannels(c Catalog, parts Parts) (err error) {
	for _, offered := range c.Channels {
		if invalid := CheckID(offered.ID); invalid != nil {
			err = errors.Join(err, invalid)
			continue
		}
		if offered.Edits != offered.Deletes {
			err = errors.Join(err, fmt.Errorf("its channel %s edits nothing until it has both editMessage and deleteMessage", offered.ID))
		}
		settings := channel.NewConfig()
		if own, ok := p.config.Channels[offered.ID]; ok {
			settings = &own
		}
		err = errors.Join(err, parts.AddChannel(offered.ID, settings, p.host.Channel(c.ID, offered)))
	}
	return err
}

// serve adds [ListMethod], [RestartMethod] and those of the plugins' methods whose names the table does not have.
func (p *Plugins) serve(table rpc.Table) {
	ListMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) ([]Status, error) { return p.status(), nil })
	RestartMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (rpc.Done, error) {
		p.restarts.Add(1)
		return rpc.Done{OK: true}, p.rebuild()
	})
	for _, c := range p.catalog {
		for _, name := range c.Methods {
			if _, taken := table[name]; taken {
				p.faults[c.ID] = errors.Join(p.faults[c.ID], fmt.Errorf("its method %s has the name of another", name))
				continue
			}
			method := rpc.Method[codec.Raw, codec.Raw]{Name: name, Summary: "Of the plugin " + c.ID}
			method.Serve(table, func(ctx context.Context, _ rpc.Caller, params codec.Raw) (codec.Raw, error) {
				return p.host.Method(ctx, c.ID, name, params)
			})
		}
	}
}
