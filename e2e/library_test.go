package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestAModuleOutsideTheCheckoutBuildsAndRunsABot(t *testing.T) {
	in := newInstall(t, "")
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(checkout, name))
		require.NoError(t, err)
		return string(data)
	}
	source := read("examples/weather/main.go")
	require.Less(t, strings.Count(source, "\n"), 30)

	// Chela's own requirements stand in for what `go mod tidy` would fetch.
	const module = "github.com/chela-agent/chela"
	in.write("bot/main.go", source)
	in.write("bot/go.sum", read("go.sum"))
	in.write("bot/go.mod", strings.Replace(read("go.mod"), "module "+module, "module example.test/bot", 1)+
		"\nrequire "+module+" v0.0.0\nreplace "+module+" => "+checkout+"\n")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", "bot", ".")
	build.Dir, build.Env = filepath.Join(in.home, "bot"), append(os.Environ(), "CGO_ENABLED=0")
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))

	in.binary = filepath.Join(build.Dir, "bot")
	in.model.Script(fakemodel.Call("forecast", `{"city":"Lisbon"}`), fakemodel.Exec("echo confined"))
	in.gateway()
	in.telegram.Say(owner, "Will it rain?")
	require.Equal(t, []string{"result: confined"}, in.replies(owner, 1))
	require.Contains(t, in.model.Requests()[1].Last().Text, "Sunny in Lisbon")
	require.Contains(t, in.model.LastRequest().System, "plan their day")
}
