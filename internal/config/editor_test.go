package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/json5"
)

func TestAModelWrittenAsTextStaysThePrimary(t *testing.T) {
	const text = `{ agents: { defaults: { model: 'a/b' }, list: [{ id: "x", model: "c/d" }] } }`
	for patch, want := range map[string]string{
		`{ fallbacks: ["e/f"] }`:                `{ primary: "a/b", fallbacks: ["e/f"] }`,
		`{ fallbacks: null, primary: "g/h" }`:   `{ primary: "g/h" }`,
		`{ primary: null, fallbacks: ["e/f"] }`: `{ fallbacks: ["e/f"] }`,
	} {
		changes, err := Patch(text, `{ agents: { defaults: { model: `+patch+` } } }`)
		require.NoError(t, err)
		got, err := Apply(text, changes...)
		require.NoError(t, err)
		require.Equal(t, want, json5.Format(nodeAt(got, SplitPath("agents.defaults.model")), ""))
	}
	got, err := Apply(text, Change{SplitPath("agents.list[0].model.fallbacks"), `["e/f"]`})
	require.NoError(t, err)
	require.Contains(t, got, `primary: "c/d"`)

	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "base.json"), []byte(text), 0o600))
	c, err := Check(home, nil, `{ $include: "base.json", agents: { defaults: { model: { fallbacks: ["e/f"] } } } }`)
	require.NoError(t, err)
	require.Equal(t, []string{"a/b", "e/f"}, c.Agents.Defaults.Model.List())
}

func TestEverySaveKeepsAPrivateCopyOfTheLastTwenty(t *testing.T) {
	home := t.TempDir()
	for i := range keptCopies + 3 {
		require.NoError(t, Edit(home, Change{SplitPath("gateway.port"), fmt.Sprint(1000 + i)}))
	}
	copies, err := filepath.Glob(filepath.Join(CopiesDir(home), "*"))
	require.NoError(t, err)
	require.Len(t, copies, keptCopies)
	newest, err := os.ReadFile(copies[keptCopies-1])
	require.NoError(t, err)
	require.Contains(t, string(newest), "1021")
	if info, err := os.Stat(copies[0]); runtime.GOOS != "windows" {
		require.NoError(t, err)
		require.EqualValues(t, 0o600, info.Mode().Perm())
	}
}

func TestABrokenFileIsShownWithoutSecretsAndGetsThemBack(t *testing.T) {
	const text = `{ gateway: { port: 1234, auth: { token: 'first one' } }
	  "apiKey" "second", apiKeys: ["third", 'fourth'], botToken: "${BOT}", password: "fifth,
	  env: { A: "${B}", PIN: 6789 }, headers: { "X-Mine": "seventh" }, odd: "in-force", url: "https://me:eighth@example.com"`
	c := &Config{Secrets: []string{"in-force"}}
	masked, _ := c.maskBroken(text)
	require.NotRegexp(t, `first|one|second|third|fourth|fifth|6789|seventh|eighth|in-force`, masked)
	require.Regexp(t, `(?s)port: 1234.*"\$\{BOT\}".*example.com`, masked)
	mended, err := c.unmaskBroken("// moved\n"+masked+"}", text)
	require.NoError(t, err)
	require.Equal(t, "// moved\n"+text+"}", mended)
	_, err = c.unmaskBroken(masked, "{")
	require.ErrorContains(t, err, "no longer stands for anything")
}
