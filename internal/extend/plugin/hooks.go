package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

// An event has the fields of all hooks. Each uses a few.
type event struct {
	Session  turn.SessionKey `json:"sessionKey,omitzero"`
	From     string          `json:"from,omitzero"`
	To       string          `json:"to,omitzero"`
	Content  string          `json:"content,omitzero"`
	Prompt   string          `json:"prompt,omitzero"`
	System   string          `json:"systemPrompt,omitzero"`
	Model    string          `json:"model,omitzero"`
	Texts    []string        `json:"assistantTexts,omitzero"`
	Usage    *llm.Usage      `json:"usage,omitzero"`
	Tool     string          `json:"toolName,omitzero"`
	Call     string          `json:"toolCallId,omitzero"`
	Params   codec.Raw       `json:"params,omitzero"`
	Result   string          `json:"result,omitzero"`
	Message  *toolMessage    `json:"message,omitzero"`
	Success  *bool           `json:"success,omitzero"`
	Error    string          `json:"error,omitzero"`
	Duration *int64          `json:"durationMs,omitzero"`
}

type toolMessage struct {
	Role    string     `json:"role"`
	Content []textPart `json:"content"`
	Tool    string     `json:"toolName"`
}

type textPart struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// A change is what the handlers of a hook have returned, merged.
type change struct {
	Model    string `json:"modelOverride"`
	Provider string `json:"providerOverride"`

	PrependContext string `json:"prependContext"`
	System         string `json:"systemPrompt"`
	PrependSystem  string `json:"prependSystemContext"`
	AppendSystem   string `json:"appendSystemContext"`

	Params   codec.Raw `json:"params"`
	Block    bool      `json:"block"`
	Reason   string    `json:"blockReason"`
	Status   string    `json:"status"`
	Error    string    `json:"error"`
	Approval *struct {
		Title       string `json:"title"`
		Description string `json:"description"`
	} `json:"requireApproval"`

	Message *toolMessage `json:"message"`
	Content *string      `json:"content"`
	Cancel  bool         `json:"cancel"`
}

var (
	promptHooks = []string{"before_agent_init", "before_agent_start", "before_prompt_build"}
	toolGuards  = []string{"before_tool_call", "on_tool_execute"}
	// firedHooks are all that fire.
	firedHooks = slices.Concat(promptHooks, toolGuards, []string{
		"message_received", "session_start", "before_reset", "session_end", "before_model_resolve", "llm_input", "llm_output",
		"after_tool_call", "tool_result_persist", "before_compaction", "after_compaction", "subagent_spawning", "subagent_spawned",
		"subagent_ended", "agent_end", "message_sending", "message_sent", "gateway_start", "gateway_stop",
	})
)

// Guards reports whether the plugin has a hook that can refuse a call.
func (c Catalog) Guards() bool {
	return slices.ContainsFunc(c.Hooks, func(name string) bool { return slices.Contains(toolGuards, name) || name == "subagent_spawning" })
}

// Ignored lists what the plugin has asked for that has no effect here.
func (c Catalog) Ignored() []string {
	return append(slices.DeleteFunc(slices.Clone(c.Hooks), func(name string) bool { return slices.Contains(firedHooks, name) }), c.Unsupported...)
}

func (h *Host) hooked(names ...string) bool {
	return slices.ContainsFunc(h.Catalog(), func(c Catalog) bool {
		return slices.ContainsFunc(c.Hooks, func(name string) bool { return slices.Contains(names, name) })
	})
}

type firing struct {
	Names   []string    `json:"names"`
	Event   event       `json:"event"`
	Context callContext `json:"context"`
	Guard   bool        `json:"guard"`
}

// Observe fires a hook that nobody waits for. t may be nil.
func (h *Host) Observe(name string, t *turn.Turn, e event) {
	if h.hooked(name) {
		h.notify("hook", firing{Names: []string{name}, Event: e, Context: h.contextOf(t)})
	}
}

func (h *Host) fire(ctx context.Context, t *turn.Turn, guard bool, e event, names ...string) (c change, err error) {
	if !h.hooked(names...) {
		return c, nil
	}
	f := firing{names, e, h.contextOf(t), guard}
	f.Context.Call = e.Call
	if err = h.callWithin(ctx, h.HookTimeout, "hook", f, &c); err != nil {
		return change{}, err
	}
	return c, nil
}

// fireBestEffort fires a hook whose failure changes nothing.
func (h *Host) fireBestEffort(ctx context.Context, t *turn.Turn, e event, names ...string) change {
	c, err := h.fire(ctx, t, false, e, names...)
	if err != nil && ctx.Err() == nil {
		h.Log.Warn("a plugin's hook was passed over", "hook", names[0], "error", err)
	}
	return c
}

// Reset fires the hooks of a session that has been reset.
func (h *Host) Reset(key turn.SessionKey) {
	h.Observe("before_reset", nil, event{Session: key})
	h.Observe("session_end", nil, event{Session: key})
}

// Sent fires the hook of a message that its chat has confirmed.
func (h *Host) Sent(chat string) { h.Observe("message_sent", nil, event{To: chat, Success: new(true)}) }

// guard is a [turn.Review]. A hook that fails or does not answer refuses the call.
func (h *Host) guard(ctx context.Context, t *turn.Turn, call tool.ReviewedCall) (tool.Verdict, error) {
	e := event{Tool: call.Tool, Params: call.Args, Call: callID(call.Key)}
	c, err := h.fire(ctx, t, true, e, toolGuards...)
	if err == nil && !c.Block && (call.Tool == "task" || call.Tool == "sessions_spawn") {
		var spawning change
		spawning, err = h.fire(ctx, t, true, e, "subagent_spawning")
		c.Block, c.Reason = spawning.Status == "error" || spawning.Block, spawning.Error+spawning.Reason
	}
	verdict := tool.Verdict{Args: c.Params}
	switch {
	case err != nil:
		return verdict, fmt.Errorf("a plugin guards this call, and could not check it: %w", err)
	case c.Block:
		return verdict, errors.New("a plugin refused it. " + c.Reason)
	case c.Approval != nil:
		verdict.Approval = fmt.Sprintf("call %s, of which a plugin says: %s. %s", call.Tool, c.Approval.Title, c.Approval.Description)
	}
	return verdict, nil
}
