package cli

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// A warmUp has a model on this machine load and read the prompt while the person types.
type warmUp struct {
	loading atomic.Bool
	// atPrompt says that the person is typing, so that a line may go above theirs.
	atPrompt atomic.Bool
	// stop ends the warm-up and waits for that.
	stop func()
}

// warm starts a warm-up, and returns as soon as the gateway has said whether the model
// needs one.
func (c *terminalChat) warm(ctx context.Context, client *rpc.Client) {
	ctx, cancel := context.WithCancel(ctx)
	w, decided := &c.warmUp, make(chan struct{})
	decide := sync.OnceFunc(func() { close(decided) })
	var running sync.WaitGroup
	w.stop = func() {
		cancel()
		running.Wait()
	}
	running.Go(func() {
		defer decide()
		start := time.Now()
		params := gateway.WarmParams{Session: c.params.Session, Agent: c.params.Agent, Model: c.params.Model, Terminal: c.onTerminal()}
		_, err := gateway.ModelsWarm.Stream(ctx, client, params, func(turn.Event) {
			w.loading.Store(true)
			fmt.Fprintln(c.console, "The model is loading. You can type meanwhile.")
			decide()
		})
		// A turn that is under way shows by itself how the model is doing, and one that
		// follows reports whatever kept the warm-up from starting.
		if !w.loading.Swap(false) || !w.atPrompt.Load() || ctx.Err() != nil {
			return
		}
		news := fmt.Sprintf("The model is ready, after %.0f s.", time.Since(start).Seconds())
		if err != nil {
			news = "Warning: the model did not load. " + err.Error()
		}
		fmt.Fprintln(c.console.editor, printable(news))
	})
	<-decided
}

// waitingFor names what a turn that has shown nothing is waiting for.
func (w *warmUp) waitingFor() string {
	if w.loading.Load() {
		return "Loading the model"
	}
	return working()
}
