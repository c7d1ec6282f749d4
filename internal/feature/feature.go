// Package feature is how a part of Chela joins the whole. The part takes an [Env] and its own
// section of the config, and returns one [Feature].
package feature

import (
	"context"
	"net/http"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// A Feature is all that one part of Chela adds to the whole. Every field may be left out.
//
// A feature is built anew for each state of the config, beside the one that runs. Building
// it must disturb nothing, because that config may yet be refused.
type Feature struct {
	// Tools are offered to the model in this order. ToolSources have those that come and go.
	Tools       []*tool.Tool
	ToolSources []tool.Source
	// Commands are slash commands. CommandSource is asked about a name that none has.
	Commands      []Command
	CommandSource CommandSource
	// Methods adds RPC methods to the table.
	Methods func(rpc.Table)
	// Routes are HTTP handlers by pattern. Each checks its callers itself.
	Routes map[string]http.Handler
	// Prompt adds to the system prompt. It must not change from turn to turn without need.
	Prompt func(*turn.Turn) string
	// Status adds lines to /status, and Problems lists what the owner should fix.
	Status   func(store.Reader, *turn.Request) ([]string, error)
	Problems func() []string

	// Receiving is called by the intake.
	Receiving Receiver
	// AroundTurn surrounds work of any kind, and AroundReply only the model's answer to a
	// message. Both run inside the built-in middleware, which also calls Screen.
	AroundTurn, AroundReply turn.Middleware
	Screen                  turn.Screen
	// ReviewCall and AroundCall are called by the gate.
	ReviewCall tool.Review
	AroundCall tool.Wrapper
	// Recall, AroundModel, Compacting and BeforeSummary are called by the agent.
	Recall        Recaller
	AroundModel   ModelWrapper
	Compacting    CompactionObserver
	BeforeSummary SummaryHook
	// Listeners are called by the store.
	Listeners []store.Listener

	// Start runs when the config comes into force, after the last one's Close.
	Start func() error
	// Run and Serve go on in the background until ctx ends. Serve runs only in a gateway.
	Run, Serve func(ctx context.Context)
	// Settle waits for what a reload must not cut short, while everything still runs.
	Settle func(ctx context.Context)
	// Flush finishes what it can before a shutdown. A reload leaves that to the next config.
	Flush func(ctx context.Context)
	// Close is called once, also if the config was refused and Start was never called.
	Close func(ctx context.Context)
}

type (
	// A Receiver sees a chat's message before it is a command or a turn, also a stranger's, whose
	// request has no role. It may rewrite the request's text or that of the message's quote, or take
	// the message for itself.
	Receiver func(m chat.Message, req *turn.Request) (taken bool, err error)
	// A Recaller returns passages for the model to read with a turn's message. It adds the origin of
	// any outside text in them to the turn.
	Recaller func(ctx context.Context, t *turn.Turn, seen Seen) []store.Recollection
	// A ModelWrapper returns the model that a turn uses in place of another.
	ModelWrapper func(*turn.Turn, llm.Model) llm.Model
	// A CompactionObserver is told before and after a turn's history is summarized.
	CompactionObserver func(t *turn.Turn, done bool)
	// A SummaryHook runs just before a summary takes the place of a turn's older history.
	SummaryHook func(ctx context.Context, t *turn.Turn) error
)

// Seen is what a model reads in a turn anyway.
type Seen struct {
	// From is the first entry of the conversation that no summary stands for, or zero.
	From store.EntryID
	// Has reports whether a text is in the prompt or in the conversation.
	Has func(text string) bool
}

// InTx makes a method's handler of a function that runs in one transaction.
func InTx[Params, Result any](db *store.DB, f func(*store.Tx, rpc.Caller, Params) (Result, error)) func(context.Context, rpc.Caller, Params) (Result, error) {
	return func(_ context.Context, caller rpc.Caller, p Params) (result Result, err error) {
		err = db.Update(func(tx *store.Tx) error {
			result, err = f(tx, caller, p)
			return err
		})
		return result, err
	}
}
