package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
)

func TestSavingTheConfigChangesARunningGateway(t *testing.T) {
	in := newInstall(t, "\n  // Keep this.\n  logging: { level: '${LEVEL}' },\n")
	in.write(".env", "LEVEL=warn\n")
	in.gateway()
	uses := func(model string) {
		in.await("the model "+model, func() bool { return strings.Contains(in.run("status", "--json"), "fake/"+model) })
	}
	in.run("config", "set", "agents.defaults.model", "fake/two")
	uses("two")
	require.Regexp(t, `(?s)// Keep this\..*\$\{LEVEL\}`, in.read("chela.json"))
	require.Equal(t, "fake/two\n", in.run("config", "get", "agents.defaults.model.primary"))
	require.NotContains(t, in.run("config", "get"), "sk-fake")
	require.Contains(t, in.fail("config", "set", "gateway.port", "70000"), "too large")
	require.Contains(t, in.fail("config", "set", "channels.telegram.userRoles.7", "membr"), `userRoles.7: There is no role "membr"`)

	// As an editor saves: a faulty draft by renaming, and then the included file in place.
	good := in.read("chela.json")
	in.write("draft", "{ agents: ")
	require.NoError(t, os.Rename(filepath.Join(in.home, "draft"), filepath.Join(in.home, "chela.json")))
	in.await("the fault to be reported", func() bool { return strings.Contains(in.run("status", "--json"), "not in force") })
	require.Contains(t, in.run("agent", "hi"), "echo: hi")
	in.write("chela.json", good)
	in.run("config", "unset", "agents")
	uses("one")
	in.write("base.json", strings.Replace(in.read("base.json"), "fake/one", "fake/three", 1))
	uses("three")
	in.telegram.Say(owner, "still there?")
	require.Equal(t, []string{"echo: still there?"}, in.replies(owner, 1))
}

func TestTheSchemaTakesAGoodConfigAndRefusesABadOne(t *testing.T) {
	in := newInstall(t, "")
	require.Contains(t, in.run("config", "validate"), "valid")
	in.write("chela.json", `{ permissions: { defaultRole: "guest" } }`)
	require.Contains(t, in.fail("config", "validate"), `permissions.defaultRole: There is no role "guest"`)
	var schema jsonschema.Schema
	require.NoError(t, schema.UnmarshalJSON([]byte(in.run("config", "schema"))))
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	require.NoError(t, err)
	for text, valid := range map[string]bool{`{"agents":{"defaults":{"model":"a/b"}},"channels":{"telegram":{"allowFrom":[1]}}}`: true, `{"gateway":{"bind":"all"}}`: false} {
		var instance any
		require.NoError(t, codec.Unmarshal([]byte(text), &instance))
		require.Equal(t, valid, resolved.Validate(instance) == nil, text)
	}
}
