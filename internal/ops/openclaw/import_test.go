package openclaw

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/history"
	"github.com/chela-agent/chela/internal/data/workspace"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A move is a source folder and the home that it goes to.
type move struct {
	Options
	t *testing.T
}

// newMove starts from a sample of testdata, if one is named, and writes files over it.
func newMove(t *testing.T, sample string, files map[string]string) *move {
	t.Parallel()
	m := &move{t: t, Options: Options{
		Source: t.TempDir(), Home: t.TempDir(), Environ: []string{"HOME=" + t.TempDir()},
		Listening: func(int) bool { return false }, Progress: func(string, int, int) {},
	}}
	if sample != "" {
		require.NoError(t, os.CopyFS(m.Source, os.DirFS(filepath.Join("testdata", sample))))
	}
	for name, content := range files {
		m.write(filepath.Join(m.Source, name), content)
	}
	return m
}

func (m *move) write(path, content string) {
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m.t, os.WriteFile(path, []byte(content), 0o600))
}

func (m *move) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(m.Home, name))
	return string(data)
}

func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(filepath.Join(dir, name))
		all[name] = string(data)
		return err
	}))
	return all
}

// run imports, and checks that the source is as it was.
func (m *move) run() Report {
	before := contents(m.t, m.Source)
	report, err := Import(m.t.Context(), m.Options)
	require.NoError(m.t, err)
	require.Equal(m.t, before, contents(m.t, m.Source))
	return report
}

func (m *move) config() *config.Config {
	c, err := config.Load(m.Home, m.Environ)
	require.NoError(m.t, err)
	return c
}

func (m *move) update(f func(*store.Tx)) {
	db, err := store.Open(filepath.Join(m.Home, store.FileName))
	require.NoError(m.t, err)
	defer func() { _ = db.Close() }()
	require.NoError(m.t, db.Update(func(tx *store.Tx) error {
		f(tx)
		return nil
	}))
}

// seen returns the texts that a model would get of each of a session's conversations.
func (m *move) seen(key turn.SessionKey) (all [][]string) {
	db, err := store.Open(filepath.Join(m.Home, store.FileName))
	require.NoError(m.t, err)
	defer func() { _ = db.Close() }()
	conversations, err := db.Conversations(key)
	require.NoError(m.t, err)
	for _, c := range conversations {
		window, err := history.Load(db.Reader, turn.Claim{Conversation: c.ID})
		require.NoError(m.t, err)
		var texts []string
		for _, message := range window.Messages() {
			texts = append(texts, message.Text)
		}
		all = append(all, texts)
	}
	return all
}

func counts(r Report) []int {
	return []int{r.Variables, r.Files, r.Conversations, r.Messages, r.Jobs, r.Senders, r.Devices}
}

func left(r Report) string { return fmt.Sprint(r.Left) }

func TestBothLayoutsImportOnceAndADryRunTellsTheSame(t *testing.T) {
	for layout, want := range map[string][]int{"files": {5, 20, 12, 74, 3, 1, 1}, "sqlite": {5, 4, 13, 78, 3, 1, 1}} {
		t.Run(layout, func(t *testing.T) {
			m := newMove(t, layout, nil)
			m.DryRun = true
			dry := m.run()
			require.Len(t, contents(t, m.Home), 1)
			m.DryRun, dry.DryRun = false, false
			report := m.run()
			require.Equal(t, dry, report)
			require.Equal(t, want, counts(report))
			require.Contains(t, left(report), "login anthropic:manual")
			require.Contains(t, left(report), "config: discovery")

			c := m.config()
			require.NotContains(t, m.read("chela.json"), "placeholder")
			require.EqualValues(t, "placeholder-model-key", c.Agents.Defaults.MemorySearch.Remote.APIKey)
			require.Equal(t, "Pip", c.AgentList()[0].Name)
			require.Equal(t, filepath.Join(m.Home, "workspace-work"), c.AgentList()[1].Workspace)
			require.Contains(t, m.read("workspace/MEMORY.md"), "walnuts")

			garden := strings.Join(m.seen("agent:main:garden")[0], "\n")
			require.Regexp(t, `(?s)Summary: the user discussed.*Order the seeds.*Along the fence`, garden)
			require.NotContains(t, garden, "tomatoes")
			require.Equal(t, 1, strings.Count(fmt.Sprint(m.seen("agent:main:terminal")), "step3"), "an aborted reply")
			require.Contains(t, fmt.Sprint(m.seen("agent:work:telegram:group:-1001000000001:topic:7")), "All on track.")

			m.update(func(tx *store.Tx) {
				if devices, err := tx.Devices(); assert.NoError(t, err) && assert.Len(t, devices, 1) {
					assert.True(t, devices[0].Holds("placeholder-device-token"))
					assert.Contains(t, devices[0].Scopes, "operator.admin")
				}
			})

			again := m.run()
			require.Equal(t, make([]int, 7), counts(again))
			require.Zero(t, again.Settings)
		})
	}
}

func TestTheSQLiteLayoutPacksResetsAndLogsAhead(t *testing.T) {
	m := newMove(t, "sqlite", nil)
	// OpenClaw still runs: its last commits are only in the write-ahead log.
	db, err := sql.Open("sqlite", filepath.Join(m.Source, "agents/main/agent/openclaw-agent.sqlite"))
	require.NoError(t, err)
	defer func() { _ = db.Close() }()
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	cold := packer.EncodeAll([]byte(`{"kind":"header"}`+"\n"+`{"kind":"event","row":{"event_json":`+json5.Quote(said("a", "", "Packed away."))+"}}\n"), nil)
	_, err = db.Exec(`
		DELETE FROM transcript_events WHERE session_id LIKE '97e1%';
		INSERT INTO session_transcript_cold_archives SELECT session_id, 'g', 'n', hex(zeroblob(32)), 1, 1, 1, 1, 1, 'sqlite', ?
		FROM session_windows WHERE session_id LIKE '97e1%'`, cold)
	require.NoError(t, err)
	m.Listening = func(port int) bool { return port == 19800 }

	require.Contains(t, m.run().Warnings[0], "OpenClaw seems to be running")
	require.Equal(t, [][]string{{"Packed away."}}, m.seen("agent:main:loose key"))
	require.Contains(t, m.seen("agent:main:ferry")[0][0], "stop-900 That was the last stop.")
	scratch := m.seen("agent:main:scratch")
	require.Contains(t, scratch[0][0], "Second draft.")
	require.Equal(t, []string{"Third draft.", "The ferry leaves at nine."}, scratch[1])
	require.Contains(t, m.read("workspace/HEARTBEAT.md"), "parcels")
}

func said(id, parent, text string) string {
	parent = json5.Quote(parent)
	if parent == `""` {
		parent = "null"
	}
	return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%s,"timestamp":"2026-01-02T03:04:05Z","message":{"role":"user","content":%q}}`, id, parent, text)
}

const (
	index     = "agents/main/sessions/sessions.json"
	mainFile  = "agents/main/sessions/one.jsonl"
	mainIndex = `{"agent:main:main": {"sessionId": "one", "sessionFile": "C:\\gone\\one.jsonl"}}`
)

func TestATornTranscriptKeepsItsBranchesAndLosesItsKeys(t *testing.T) {
	m := newMove(t, "", map[string]string{
		".env": "SOME_API_KEY=sk-0123456789\n", "openclaw.json": `{ pigeon: { password: "left-behind-1" } }`,
		index: "\ufeff" + mainIndex,
		mainFile: "\ufeff" + strings.Join([]string{
			said("a", "", "first"), said("b", "a", "torn")[:50], said("c", "b", "sk-0123456789 left-behind-1"), said("d", "c", "wrong turn"),
			`{"type":"leaf","id":"e","parentId":"d","targetId":"c"}`, said("f", "e", "last"), `{"type":"mess`,
		}, "\r\n"),
	})
	require.Contains(t, left(m.run()), "damaged lines of session agent:main:main 2 cannot be read")
	require.Equal(t, [][]string{{"wrong turn"}, {"first", "[redacted secret] [redacted secret]", "last"}}, m.seen("agent:main:main"))
}

func TestASecondRunAddsWhatIsNewAndUndoesNothing(t *testing.T) {
	m := newMove(t, "files", map[string]string{index: mainIndex, mainFile: said("a", "", "first")})
	require.NoError(t, workspace.Seed(filepath.Join(m.Home, "workspace"), true))
	m.write(filepath.Join(m.Home, "workspace/USER.md"), "mine")
	m.write(filepath.Join(m.Home, "chela.json"), "// mine\n{ gateway: { port: 1 } }")
	require.Regexp(t, `gateway.port chela.json already sets it.*USER.md; merge`, left(m.run()))
	require.Equal(t, "mine", m.read("workspace/USER.md"))
	require.Equal(t, contents(t, m.Source)["workspace/SOUL.md"], m.read("workspace/SOUL.md"))
	require.NoFileExists(t, filepath.Join(m.Home, "workspace/BOOTSTRAP.md"))
	require.Contains(t, m.read("chela.json"), "// mine")
	require.Equal(t, 1, m.config().Gateway.Port)

	require.NoError(t, config.Edit(m.Home, config.Change{Path: []string{"hooks"}}))
	require.NoError(t, os.Remove(filepath.Join(m.Home, "workspace/TOOLS.md")))
	m.update(func(tx *store.Tx) {
		pairing, _ := tx.Pairing("telegram", "default", "5550001")
		devices, _ := tx.Devices()
		_, _, _ = tx.DeletePairing(pairing), tx.DeleteDevice(devices[0].ID), store.Jobs[struct{}]{}.Delete(tx, "784d2be5-91b7-41aa-9266-077895c2c15a")
	})
	m.write(filepath.Join(m.Source, mainFile), said("a", "", "first")+"\n"+said("b", "a", "second"))
	m.write(filepath.Join(m.Source, "workspace/MEMORY.md"), "newer")
	require.Equal(t, []int{0, 1, 0, 1, 0, 0, 0}, counts(m.run()))
	require.False(t, m.config().Hooks.Enabled)
	require.Equal(t, "newer", m.read("workspace/MEMORY.md"))

	m.update(func(tx *store.Tx) {
		id, _ := tx.OpenConversation("agent:main:main", hostUser)
		_, _ = tx.Append(id, "run", llm.Message{Role: llm.User, Text: "in Chela"})
	})
	m.write(filepath.Join(m.Source, mainFile), said("a", "", "first")+"\n"+said("b", "a", "second")+"\n"+said("c", "b", "third"))
	require.Contains(t, left(m.run()), "new messages of session agent:main:main")
	require.Equal(t, [][]string{{"first", "second", "in Chela"}}, m.seen("agent:main:main"))
}

func TestTheSchemaDecidesAndKeysLeaveTheConfig(t *testing.T) {
	m := newMove(t, "", map[string]string{
		"openclaw.json": `{ // as people write it
		  $include: "more.json5", env: { FROM_BLOCK: "block-secret-1", shellEnv: { enabled: true } },
		  gateway: { bind: "tailnet", port: 0x50, auth: { token: { source: "env", provider: "default", id: "FROM_BLOCK" } } },
		  hooks: { enabled: true, token: "tiny-secret" },
		  bindings: [{ agentId: "gone", match: { channel: "telegram" } }],
		  tools: { exec: { security: "deny" }, elevated: { allowFrom: {} } },
		  channels: { telegram: { botToken: "${UNSET}" }, pigeon: { token: "pigeon-secret-1" } },
		}`,
		"more.json5": `{ skills: { entries: { maps: { config: { units: "km", accessToken: "skill-secret-1" } } } },
		  models: { providers: { own: { baseUrl: "http://127.0.0.1:1/v1", headers: { Authorization: "Bearer header-secret-1" } } } } }`,
		"agents/main/agent/auth-profiles.json": `{"profiles": {"openai:a": {"type": "api_key", "provider": "openai", "key": "first-secret-1"},
		  "openai:b": {"type": "api_key", "provider": "openai", "key": "second-secret-1"}}}`,
	})
	report := m.run()
	var dropped []string
	for _, l := range report.Left {
		dropped = append(dropped, strings.TrimPrefix(l.What, "config: "))
	}
	require.ElementsMatch(t, []string{"env.shellEnv", "gateway.bind", "hooks.enabled", "bindings", "tools.elevated", "channels.telegram.botToken", "channels.pigeon", "the workspace of main"}, dropped)
	require.NotRegexp(t, `-secret`, m.read("chela.json")+fmt.Sprint(report))
	c := m.config()
	require.Equal(t, 80, c.Gateway.Port)
	require.EqualValues(t, "block-secret-1", c.Gateway.Auth.Token)
	require.Equal(t, []string{"exec", "process"}, c.Tools.Deny)
	require.False(t, c.IsSet("channels.telegram.enabled"))
	require.Subset(t, c.Secrets, []string{"skill-secret-1", "Bearer header-secret-1", "first-secret-1", "second-secret-1"})
}

func TestOnlyASenderWhoHadTheMainSessionAloneIsTakenForTheOwner(t *testing.T) {
	for name, c := range map[string]struct {
		settings, paired string
		owners           []string
	}{
		"alone":       {``, `"1"`, []string{"telegram:1"}},
		"one of two":  {``, `"1", "2"`, nil},
		"kept apart":  {`session: { dmScope: "per-peer" }`, `"1"`, nil},
		"named there": {`commands: { ownerAllowFrom: [2] }`, `"1", "2"`, []string{"telegram:2"}},
		"anyone":      {``, `"*"`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMove(t, "", map[string]string{
				"openclaw.json":                       `{ channels: { telegram: { botToken: "1:x" } }, ` + c.settings + ` }`,
				"credentials/telegram-allowFrom.json": `{"allowFrom": [` + c.paired + `]}`,
			})
			require.ElementsMatch(t, c.owners, m.run().Owners)
			require.NotEqual(t, turn.ScopeMain, m.config().Session.DMScope)
		})
	}
}

func TestSessionsGoWhereChelaLooksForThem(t *testing.T) {
	im := &importer{mainKey: "home", ours: &config.Config{Session: config.Session{IdentityLinks: map[string][]string{"Kim": {"slack:U1"}}}}}
	for key, want := range map[string]home{
		"agent:main:home":                        {"agent:main:main", hostUser, false},
		"agent:main:slack:dm:u9x":                {"agent:main:slack:direct:%559%58", "slack:U9X", false},
		"agent:main:direct:u9x":                  {"agent:main:direct:%559%58", "slack:U9X", false},
		"agent:main:slack:direct:kim":            {"agent:main:direct:%4bim", "slack:U1", false},
		"agent:main:discord:channel:12:thread:3": {"agent:main:discord:group:12:thread:3", unknownUser, true},
		"agent:main:matrix:channel:r:thread:$ab": {"agent:main:matrix:group:r:thread:$%41b", unknownUser, true},
		"agent:main:cron:j:run:r":                {"agent:main:cron:j", unknownUser, false},
	} {
		require.Equal(t, want, im.homeOf(record{agent: "main", key: key, facts: `{"lastChannel": "slack", "lastThreadId": "$Ab", "origin": {"from": "slack:U9X"}}`}), key)
	}
}

func TestJobsThatCannotRunAreNamed(t *testing.T) {
	m := newMove(t, "", map[string]string{"openclaw.json": "{}", "cron/jobs.json": `{"jobs": [
		{"id": "1", "name": "past", "schedule": {"kind": "at", "at": "2020-01-01T00:00:00Z"}, "payload": {"kind": "systemEvent", "text": "x"}},
		{"id": "2", "name": "coo", "schedule": {"kind": "every", "everyMs": 60000}, "payload": {"kind": "agentTurn", "message": "x"}, "delivery": {"channel": "pigeon"}},
		{"id": "3", "name": "script", "payload": {"kind": "command"}}]}`})
	report := m.run()
	require.Equal(t, 1, report.Jobs)
	require.Regexp(t, `"past" That schedule has no time in the future.*"script" it runs a command`, left(report))
	require.Equal(t, []string{`The job "coo" is imported disabled: Chela's config has no channel pigeon.`}, report.Warnings)
}

func TestLinksInAWorkspaceLeadIntoTheCopy(t *testing.T) {
	m := newMove(t, "", map[string]string{"openclaw.json": "{}", "workspace/notes/a.md": "a"})
	require.NoError(t, os.Symlink(filepath.Join(m.Source, "workspace/notes"), filepath.Join(m.Source, "workspace/short")))
	m.run()
	target, err := os.Readlink(filepath.Join(m.Home, "workspace/short"))
	require.NoError(t, err)
	require.Equal(t, "notes", target)
	require.Zero(t, m.run().Files)
}
