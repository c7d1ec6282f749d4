package ollama

import (
	"context"
	"slices"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/wire"
)

// Describe asks what the model can do. The window is the one that requests will
// set, within what the model was trained for.
func Describe(ctx context.Context, e *wire.Endpoint) (llm.Info, error) {
	var shown Description
	info := e.Model
	err := e.Query(ctx, "/api/show", struct {
		Model string `json:"model"`
	}{info.Model}, &shown)
	var architecture string
	var trained int
	if codec.Unmarshal(shown.Facts["general.architecture"], &architecture) == nil &&
		codec.Unmarshal(shown.Facts[architecture+".context_length"], &trained) == nil && trained > 0 {
		info.Window = min(info.Window, trained)
	}
	info.Vision, info.Reasoning = shown.can("vision"), shown.can("thinking")
	info.Guided = shown.needsGuiding()
	return info, err
}

// A Description is what /api/show says of a model. Its JSON form is a stored format.
type Description struct {
	Capabilities []string             `json:"capabilities"`
	Facts        map[string]codec.Raw `json:"model_info,omitzero"`
	Template     string               `json:"template,omitzero"`
}

func (d Description) can(capability string) bool { return slices.Contains(d.Capabilities, capability) }

// TakesTools reports whether the model chats with a template that takes tools.
func (d Description) TakesTools() bool { return d.can("tools") && !d.can("embedding") }

// CanCallTools reports whether the model calls tools, by itself or guided.
func (d Description) CanCallTools() bool {
	return d.TakesTools() || d.can("completion") && d.needsGuiding()
}

func (d Description) needsGuiding() bool {
	if d.Template == promptOnly && !d.can("tools") {
		return false
	}
	var size float64
	if codec.Unmarshal(d.Facts["general.parameter_count"], &size) != nil || size < minGuidedSize {
		return false
	}
	return size < minNativeSize && !d.can("thinking") || !d.can("tools")
}

// promptOnly is Ollama's template for a model whose own it does not know. It leaves out the
// system prompt, in which a guided model is told of its tools.
const promptOnly = "{{ .Prompt }}"

// Between these numbers of parameters, a model picks the right tool but cannot keep to the form
// of a call. A smaller one, if it is made to choose, chooses at random.
const minGuidedSize, minNativeSize = 1e9, 4e9
