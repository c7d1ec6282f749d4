package policy

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

func TestANewBuiltinToolCountsAsChelasOwn(t *testing.T) {
	check := func(list ToolList, name string) *Removal {
		p, err := New(ToolPolicy{ToolRules: ToolRules{ToolList: list}}, nil, Permissions{DefaultRole: turn.Member}, nil)
		require.NoError(t, err)
		p.SetBuiltin([]*tool.Tool{{Name: "flip"}, {Name: "exec"}})
		require.Empty(t, p.Problems([]string{"flip", "exec"}))
		require.Equal(t, "other", p.GroupOf("flip"))
		return p.Check(&turn.Turn{Request: turn.Request{Authority: turn.HostAuthority("agent:main:main")}}, name)
	}
	require.Nil(t, check(ToolList{Allow: []string{"flip"}}, "flip"))
	require.NotNil(t, check(ToolList{Allow: []string{"flip"}}, "exec"), "an allow list of it alone is not ignored")
	require.NotNil(t, check(ToolList{Deny: []string{"group:openclaw"}}, "flip"))
	require.Nil(t, check(ToolList{Deny: []string{"group:openclaw"}}, "of_a_plugin"))
}
