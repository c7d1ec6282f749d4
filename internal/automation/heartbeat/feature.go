package heartbeat

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/automation/quiet"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// Places finds the chat in which a heartbeat speaks.
type Places interface {
	Place(db store.Reader, agent, channel, id string) (turn.Authority, error)
	OwnerPlace(db store.Reader, agent, channel string) (turn.Authority, error)
}

// Options say which agents have a heartbeat.
type Options struct {
	// Default is that of the default agent, unless any agent has its Own.
	Default Config
	Own     map[string]*Config
	// Model is for a heartbeat that names none.
	Model  string
	Places Places
	Quiet  quiet.Hours
	// HasWork reports whether an agent's checklist has anything on it.
	HasWork func(agent string) bool
}

// Hearts holds the heart of each agent, the default one's first.
type Hearts []*Heart

// New returns a heart for each agent. One without a heartbeat beats only when woken.
func New(env *feature.Env, o Options) (hearts Hearts) {
	anyOwn := slices.ContainsFunc(env.Agents, func(agent feature.Agent) bool { return o.Own[agent.ID] != nil })
	for i, agent := range env.Agents {
		c := *cmp.Or(o.Own[agent.ID], &o.Default)
		if o.Own[agent.ID] == nil && (anyOwn || i > 0) {
			c.Every = 0
		}
		hearts = append(hearts, newHeart(env, agent.ID, c, o))
	}
	return hearts
}

func newHeart(env *feature.Env, agent string, c Config, o Options) *Heart {
	h := &Heart{
		DB: env.DB, Log: env.Log, Redact: env.Secrets.Redact, Agent: agent, Every: time.Duration(c.Every), Zone: env.Zone,
		From: int(c.ActiveHours.Start), Until: int(c.ActiveHours.End),
		Prompt: c.Prompt, Model: cmp.Or(c.Model, o.Model), AckMaxChars: c.AckMaxChars,
		HasWork: func() bool { return o.HasWork(agent) },
		Place: func(db store.Reader) (turn.Authority, error) {
			if c.Target != "none" {
				return o.Places.Place(db, agent, c.Target, c.To)
			}
			place, err := o.Places.OwnerPlace(db, agent, "")
			place.Address.Chat = ""
			return place, err
		},
	}
	if o.Quiet.On() {
		h.Quiet = o.Quiet.Wait
	}
	if name := c.ActiveHours.Timezone; name != "" {
		h.Zone, _ = time.LoadLocation(name) // The schema has checked it.
	}
	return h
}

// Of returns the heart of an agent that exists.
func (hs Hearts) Of(agent string) *Heart {
	return hs[slices.IndexFunc(hs, func(h *Heart) bool { return h.Agent == agent })]
}

// Every returns the pause between an agent's beats, or zero if it has no heartbeat.
func (hs Hearts) Every(agent string) time.Duration { return hs.Of(agent).Every }

// Feature returns the beats, and the method that wakes the default agent.
func (hs Hearts) Feature() feature.Feature {
	f := feature.Feature{Methods: hs[0].serveWake, Serve: hs.run}
	for _, h := range hs {
		f.Listeners = append(f.Listeners, store.Finishing.On(h.finishing))
	}
	return f
}

func (hs Hearts) run(ctx context.Context) {
	var beating sync.WaitGroup
	for _, h := range hs {
		if h.Every > 0 {
			beating.Go(func() { h.Run(ctx) })
		}
	}
	beating.Wait()
}
