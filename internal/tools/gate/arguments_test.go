package gate

import (
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/tool"
)

func TestAnObjectWrittenAsTextIsReadBackAtAnyDepth(t *testing.T) {
	var schema jsonschema.Schema
	require.NoError(t, schema.UnmarshalJSON([]byte(`{"type":"object","properties":{"env":{"type":"object"},
		"steps":{"type":["null","array"],"items":{"type":"object","properties":{"with":{"type":"object"},"note":{"type":"string"}}}}}}`)))
	r, err := tool.Prepare(&tool.Tool{Name: "t", Schema: &schema})
	require.NoError(t, err)
	args, err := parse(r, llm.Call{Args: `{"env":"{\"A\":\"1\"}","steps":[{"with":"{\"n\":2}","note":"{}"}]}`})
	require.NoError(t, err)
	require.JSONEq(t, `{"env":{"A":"1"},"steps":[{"with":{"n":2},"note":"{}"}]}`, string(args))
}
