package script

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/gate"
	"github.com/chela-agent/chela/internal/turn"
)

// An Interpreter is the eval tool.
type Interpreter struct {
	*Engine
	// MoreTools adds to those that a script may call.
	MoreTools                        []string
	MaxCalls, FanOut, MaxResultBytes int
}

var usualTools = []string{"web_search", "web_fetch", "ls", "read", "glob", "grep", "task"}

// NewEngine returns the engine that the config describes.
func NewEngine(c Config, box *sandbox.Sandbox) *Engine {
	return &Engine{Sandbox: box, Time: time.Duration(c.Timeout) * time.Second, MemoryBytes: max(int64(c.MemoryLimit), 4<<20)}
}

// Feature returns the eval tool, if it is enabled.
func Feature(c Config, engine *Engine) feature.Feature {
	if !c.Enabled {
		return feature.Feature{}
	}
	i := &Interpreter{Engine: engine, MoreTools: c.AllowTools, MaxCalls: c.MaxCalls, FanOut: c.MaxConcurrentSubagents, MaxResultBytes: c.MaxResultChars}
	return feature.Feature{Tools: []*tool.Tool{i.Tool()}}
}

// offers returns which tools a turn's scripts have. It only narrows the turn's own.
func (i *Interpreter) offers(t *turn.Turn) func(name string) bool {
	offered := slices.Concat(usualTools, i.MoreTools)
	return func(name string) bool { return policy.Names(offered, name) && !Relays(name) && t.MayUse(name) }
}

// Relays reports whether a tool calls any other, and so is not for a narrowed program.
func Relays(name string) bool { return policy.Names([]string{"eval"}, name) || gate.IsRelay(name) }

type evalArgs struct {
	Code string `json:"code"`
}

// Tool returns the tool.
func (i *Interpreter) Tool() *tool.Tool {
	description := fmt.Sprintf("Run JavaScript, for sums, loops and many tool calls at once; only its last value and console output come back. "+
		"It has no files, network or modules. `await tools.webFetch({url})` gives a tool's text, and throws if that fails. Tools, if you have them: %s. "+
		"Promise.all runs calls side by side. The clock stands still.", strings.Join(slices.Concat(usualTools, i.MoreTools), ", "))
	eval := tool.New("eval", description, func(ctx context.Context, t *turn.Turn, args evalArgs) (string, error) {
		host := &Host{Turn: t, Frame: gate.FrameOf(ctx), Offers: i.offers(t), MaxSteps: i.MaxCalls, FanOut: i.FanOut}
		value, log, err := i.Run(ctx, host, args.Code, nil)
		value = i.clip(host.Frame.Redact(value))
		if log != "" {
			value = strings.TrimSpace(value + "\n\nConsole:\n" + i.clip(host.Frame.Redact(log)))
		}
		if err != nil {
			return value, err
		}
		return cmp.Or(value, "(no value)"), nil
	})
	// Each call that a script makes passes the gate itself.
	eval.Class, eval.Resumable, eval.OnDemand = tool.Undoable, true, true
	return eval
}

func (i *Interpreter) clip(text string) string {
	if len(text) <= i.MaxResultBytes {
		return text
	}
	return fmt.Sprintf("%s\n[Cut from %d bytes. Return less.]", textfile.Head(text, i.MaxResultBytes), len(text))
}
