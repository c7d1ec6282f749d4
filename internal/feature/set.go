package feature

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Set is the features of one state of the config, in the order in which they were added.
type Set struct {
	// Methods and Routes hold those of all the features.
	Methods rpc.Table
	Routes  map[string]http.Handler

	features []Feature
}

// NewSet returns an empty set.
func NewSet() *Set { return &Set{Methods: rpc.Table{}, Routes: map[string]http.Handler{}} }

// Add adds a feature. If one of its commands has a name that is taken, it reports that, and
// the set is only fit to be closed.
func (s *Set) Add(f Feature) (err error) {
	commands := s.Commands()
	for _, c := range f.Commands {
		err = cmp.Or(err, CheckCommand(c.Name, commands))
		commands = append(commands, c)
	}
	s.features = append(s.features, f)
	maps.Copy(s.Routes, f.Routes)
	if f.Methods != nil {
		f.Methods(s.Methods)
	}
	return err
}

// Collect returns one function of each feature that has it.
func Collect[F any](s *Set, pick func(*Feature) F) (found []F) {
	for i := range s.features {
		if f := pick(&s.features[i]); !reflect.ValueOf(f).IsNil() {
			found = append(found, f)
		}
	}
	return found
}

// Tools returns the tools that are always there.
func (s *Set) Tools() []*tool.Tool {
	return slices.Concat(Collect(s, func(f *Feature) []*tool.Tool { return f.Tools })...)
}

// ToolSources returns the sources of the other tools.
func (s *Set) ToolSources() []tool.Source {
	return slices.Concat(Collect(s, func(f *Feature) []tool.Source { return f.ToolSources })...)
}

// Commands returns the slash commands.
func (s *Set) Commands() []Command {
	return slices.Concat(Collect(s, func(f *Feature) []Command { return f.Commands })...)
}

// Listeners returns the listeners.
func (s *Set) Listeners() []store.Listener {
	return slices.Concat(Collect(s, func(f *Feature) []store.Listener { return f.Listeners })...)
}

// Status returns the lines that the features add to /status.
func (s *Set) Status(db store.Reader, req *turn.Request) (lines []string, err error) {
	for _, f := range s.features {
		if f.Status != nil {
			more, statusErr := f.Status(db, req)
			lines, err = append(lines, more...), errors.Join(err, statusErr)
		}
	}
	return lines, err
}

// Problems lists what the owner should fix.
func (s *Set) Problems() (problems []string) {
	for _, f := range s.features {
		if f.Problems != nil {
			problems = append(problems, f.Problems()...)
		}
	}
	return problems
}

// Start starts every feature, whatever becomes of the others.
func (s *Set) Start() (err error) {
	for _, f := range s.features {
		if f.Start != nil {
			err = errors.Join(err, f.Start())
		}
	}
	return err
}

// Run starts the features' background work, and returns what ends it and waits for that.
func (s *Set) Run(serving bool) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, f := range s.features {
		if f.Run != nil {
			running.Go(func() { f.Run(ctx) })
		}
		if f.Serve != nil && serving {
			running.Go(func() { f.Serve(ctx) })
		}
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// Settle precedes the Close of a reload.
func (s *Set) Settle(ctx context.Context) {
	for _, settle := range Collect(s, func(f *Feature) func(context.Context) { return f.Settle }) {
		settle(ctx)
	}
}

// Flush precedes the Close of a shutdown.
func (s *Set) Flush(ctx context.Context) {
	for _, flush := range Collect(s, func(f *Feature) func(context.Context) { return f.Flush }) {
		flush(ctx)
	}
}

// Close closes the features, the last one first.
func (s *Set) Close(ctx context.Context) {
	for _, f := range slices.Backward(s.features) {
		if f.Close != nil {
			f.Close(ctx)
		}
	}
}
