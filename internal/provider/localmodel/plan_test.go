//go:build unix

package localmodel

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/provider/ollama"
	"github.com/chela-agent/chela/internal/provider/wire"
)

const defaultModel = "qwen3:4b-instruct"

func TestThePlanForABareMachineStatesItsSizesWithNoRequest(t *testing.T) {
	s := newServer(t)
	s.Command = ""
	plan, err := s.Plan(t.Context(), defaultModel)
	require.NoError(t, err)
	require.Equal(t, []string{"download Ollama 0.24.0 (1.2 GB)", "download qwen3:4b-instruct (2.5 GB)"}, plan.Steps)
	require.Equal(t, []string{
		"That needs up to 2.9 GB in " + s.Dir + ", where 100 GB is free.",
		"qwen3:4b-instruct needs about 5.2 GB of memory, and this machine has 16 GB.",
	}, plan.Notes)
	require.NoDirExists(t, s.Dir)
}

func TestAMachineThatCannotRunTheModelIsToldWhyAndWhatToDo(t *testing.T) {
	for complaint, change := range map[string]func(*machine){
		`needs 2.9 GB of free disk in \S+, and there is 1.0 GB; free 1.9 GB, set CHELA_HOME`: func(m *machine) { m.freeDisk = 1e9 },
		`needs 6.9 GB of free disk in \S+, and there is 0 B`:                                 func(m *machine) { m.freeDisk, m.nvidia = 0, true },
		`needs about 5.2 GB of memory, and this machine has 4.0 GB; name a smaller model .* whose 16384 tokens take 2.4 GB`: func(m *machine) {
			m.memory = memory{total: 4e9, available: 3e9, swap: 1e9}
		},
		`the limit of this container or cgroup is 2.0 GB; raise the limit`: func(m *machine) { m.memory = memory{total: 2e9, available: 2e9, limited: true} },
		`needs glibc, .* uses musl\); install Ollama another way`:          func(m *machine) { m.lacksGlibc = true },
		`mounted noexec, .* set CHELA_HOME`:                                func(m *machine) { m.noExec = true },
		`can download for windows/amd64; start one yourself`:               func(m *machine) { m.platform = "windows/amd64" },
	} {
		s, m := newServer(t), laptop
		change(&m)
		s.Command = ""
		s.runOn(m)
		_, err := s.Plan(t.Context(), defaultModel)
		require.Error(t, err, complaint)
		require.Regexp(t, complaint, err.Error())
	}
}

func TestMemoryThatMayYetDoIsOnlyAWarning(t *testing.T) {
	for warning, change := range map[string]func(*machine){
		"only 3.0 GB is free now":         func(m *machine) { m.memory.available = 3e9 },
		"only 2.0 GB is free now":         func(m *machine) { m.memory = memory{total: 4e9, available: 2e9, swap: 4e9} },
		"has to fit in the graphics card": func(m *machine) { m.memory, m.nvidia = memory{total: 4e9, available: 3e9}, true },
	} {
		s, m := newServer(t), laptop
		change(&m)
		s.runOn(m)
		plan, err := s.Plan(t.Context(), defaultModel)
		require.NoError(t, err)
		require.Contains(t, plan.Notes[1], warning)
	}
}

func TestAPullIsSizedByItsRegistry(t *testing.T) {
	s := newServer(t)
	plan, err := s.Plan(t.Context(), "qwen3:8b")
	require.NoError(t, err)
	require.Contains(t, plan.Steps[0], "did not tell its size")

	const manifest = `{"layers":[{"size":5200000000},{"size":1500}]}`
	s.HTTP = withRegistry(map[string]string{
		"https://registry.ollama.ai/v2/library/qwen3/manifests/latest": manifest,
		"https://registry.ollama.ai/v2/me/tuned/manifests/8b":          manifest,
		"https://hf.co/v2/me/Tuned-GGUF/manifests/Q4_K_M":              manifest,
	})
	writeFile(t, filepath.Join(s.blobsDir(), "sha256-abc-partial-0"), `{"N":0,"Offset":0,"Size":2000000000,"Completed":1000000000}`)
	for _, model := range []string{"qwen3", "me/tuned:8b", "hf.co/me/Tuned-GGUF:Q4_K_M"} {
		plan, err := s.Plan(t.Context(), model)
		require.NoError(t, err)
		require.Equal(t, []string{"download " + model + " (5.2 GB, of which 1.0 GB is already here)"}, plan.Steps)
		require.Contains(t, plan.Notes[0], "up to 4.4 GB")
		require.Contains(t, plan.Notes[1], "at least 5.5 GB of memory")
	}
	_, err = s.Plan(t.Context(), "qwen3:8bb")
	require.ErrorContains(t, err, "there is no model qwen3:8bb")
}

func TestOnlyAWholePullOfAToolCallerCounts(t *testing.T) {
	s := newServer(t)
	for model, complaint := range map[string]string{"plain": "cannot call tools", "cut": "cut short", "typo": "does not exist"} {
		require.ErrorContains(t, provide(t, s, model), complaint)
	}
	require.NoFileExists(t, filepath.Join(s.modelsDir(), "manifests/registry.ollama.ai/plain/latest"))
	plan, err := s.Plan(t.Context(), "me/good:1b")
	require.NoError(t, err)
	var seen [][2]int64
	require.NoError(t, s.Apply(t.Context(), plan, func(string) (Progress, func()) {
		return func(done, total int64) { seen = append(seen, [2]int64{done, total}) }, func() {}
	}))
	require.Equal(t, [][2]int64{{0, 90}, {90, 90}, {100, 100}}, seen)
	require.Equal(t, []string{"me/good:1b"}, s.Models())
}

func TestAModelWhoseTemplateTakesNoToolsIsKeptIfItCanBeGuided(t *testing.T) {
	s := newServer(t)
	require.ErrorContains(t, provide(t, s, "embedder"), "cannot call tools")
	require.NoError(t, provide(t, s, "guidable"))
	require.Equal(t, []string{"guidable"}, s.Models())

	info, err := ollama.Describe(t.Context(), &wire.Endpoint{
		Model: llm.Info{Author: llm.Author{Model: "guidable"}}, BaseURL: "http://ollama", HTTP: &http.Client{Transport: Thrifty{s}},
		Timeouts: wire.Timeouts{FirstByte: time.Hour, Idle: time.Hour, Total: time.Hour}, Redact: func(text string) string { return text },
	})
	require.NoError(t, err)
	require.True(t, info.Guided, "its receipt tells that it must be guided")
}
