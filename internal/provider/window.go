package provider

import (
	"fmt"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

const bytesPerToken = 4

// CheckWindow reports a window that req's system prompt and tools fill by themselves.
// No shorter conversation would help then.
func CheckWindow(info llm.Info, req *llm.Request) error {
	size := len(req.System)
	for _, spec := range req.Tools {
		size += len(spec.Name) + len(spec.Description) + len(spec.Schema)
	}
	if size/bytesPerToken < info.Window {
		return nil
	}
	return turn.Notice(fmt.Sprintf(
		"The prompt and tools alone take about %d tokens, but %s is served with a window of %d. Raise its contextWindow in models.providers and in its server, or shorten the workspace files.",
		size/bytesPerToken, info.Ref(), info.Window))
}
