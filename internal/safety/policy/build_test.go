package policy

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/turn"
)

func build(t *testing.T, global ToolRules, agents map[string]ToolPolicy, grants ...Grant) *Tools {
	p, err := New(ToolPolicy{ToolRules: global}, agents, Permissions{DefaultRole: turn.Member}, grants)
	require.NoError(t, err)
	return p
}

func TestAGrantWidensOneRoleButNotPastADenial(t *testing.T) {
	p := build(t, ToolRules{ToolList: ToolList{Deny: []string{"tides"}}}, nil, Grant{turn.Viewer, "weather"}, Grant{turn.Viewer, "tides"})
	require.Empty(t, removedBy(*p, turn.Viewer, "weather"))
	require.Equal(t, "role member", removedBy(*p, turn.Member, "weather"))
	require.Equal(t, "tools", removedBy(*p, turn.Viewer, "tides"))
}

func TestNewRefusesARoleThatIsNotDefined(t *testing.T) {
	_, err := New(ToolPolicy{}, nil, Permissions{DefaultRole: "membr"}, nil)
	require.ErrorContains(t, err, `permissions.defaultRole: There is no role "membr"`)
	_, err = New(ToolPolicy{}, nil, Permissions{DefaultRole: turn.Member}, []Grant{{"cook", "weather"}})
	require.ErrorContains(t, err, `the tool weather: There is no role "cook"`)
}

func TestAnAgentsProfileReplacesTheGlobalOne(t *testing.T) {
	minimal := ToolRules{Profile: "minimal"}
	require.Equal(t, "profile minimal", removedBy(*build(t, minimal, nil), turn.Owner, "read"))
	p := build(t, minimal, map[string]ToolPolicy{"a": {ToolRules: ToolRules{Profile: "full"}}})
	require.Empty(t, removedBy(*p, turn.Owner, "read"))
}

func TestTheMostExactRulesOfAGroupApply(t *testing.T) {
	p := build(t, ToolRules{}, nil)
	for id, denied := range map[string]string{"*": "read", "team": "write", "room": "exec"} {
		p.AddGroup("slack:work", id, ToolList{Deny: []string{denied}})
	}
	denied := func(group bool, space, id string) []string {
		in := &turn.Turn{}
		in.Authority = turn.Authority{Role: turn.Owner, Group: group, Space: space, Address: chat.Address{Channel: "slack", Account: "work", Chat: id}}
		p.Apply(in)
		return slices.DeleteFunc([]string{"read", "write", "exec"}, in.MayUse)
	}
	require.Equal(t, []string{"exec"}, denied(true, "team", "room"))
	require.Equal(t, []string{"write"}, denied(true, "team", "other"))
	require.Equal(t, []string{"read"}, denied(true, "other", "other"))
	require.Empty(t, denied(false, "team", "room"))
}

func TestDenyingAShortcutDeniesItsToolToo(t *testing.T) {
	p := build(t, ToolRules{ToolList: ToolList{Deny: []string{"cron/remind"}}}, nil)
	require.Equal(t, "tools", removedBy(*p, turn.Owner, "cron/remind"))
	require.Equal(t, "tools", removedBy(*p, turn.Owner, "cron"))
	require.Empty(t, removedBy(*p, turn.Owner, "cron/cancel"))
}

func TestProblemsNameTheSlipsThatLeaveAToolOn(t *testing.T) {
	p := build(t, ToolRules{ToolList: ToolList{Allow: []string{"raed"}, Deny: []string{"exec", "web_*", "some_absent_plugin"}}}, nil)
	p.AddGroup("slack:work", "room", ToolList{Deny: []string{"browsr"}})
	problems := p.Problems(nil)
	require.Len(t, problems, 2)
	require.Contains(t, problems[0], "the allow list of tools names no built-in tool")
	require.Equal(t, `in the deny list of group room, "browsr" names no tool; did you mean "browser"?`, problems[1])
}
