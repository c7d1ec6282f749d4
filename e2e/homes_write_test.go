package e2e

import (
	"crypto/sha256"
	"database/sql"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

var writeHome = flag.String("write-home", "", "write "+homes+"/NAME with this build")

// fixtureHome is where a released home is written. Its mirror files name the place.
const fixtureHome = "/tmp/chela-home"

const fixtureConfig = `// As its owner wrote it.
{
  gateway: { port: 0, shutdownSeconds: 1 },
  models: { providers: { fake: {
    baseUrl: "${MODEL_URL}", apiKey: "${MODEL_KEY}",
    models: [{ id: "one", cost: { input: 10, output: 50 } }],
  } } },
  agents: { defaults: { model: "fake/one", userTimezone: "Europe/Lisbon", compaction: { keepRecentTokens: 1000 } } },
  channels: { telegram: {
    botToken: "${BOT_TOKEN}", apiRoot: "${TELEGRAM_URL}", streaming: "off",
    userRoles: { 1001: "owner", 3003: "member" },
  } },
}
`

// TestWriteTheHomeFixture is `make home-fixture`. It uses a new home through the binary alone.
func TestWriteTheHomeFixture(t *testing.T) {
	if *writeHome == "" {
		t.Skip("only with -write-home")
	}
	in := bareInstall(t)
	require.NoError(t, os.Mkdir(fixtureHome, 0o700))
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(fixtureHome)) })
	in.home, in.env = fixtureHome, append(in.env, "CHELA_HOME="+fixtureHome, "TZ=UTC")
	in.pointAtFakes()
	in.write("chela.json", fixtureConfig)
	in.write(".env", fmt.Sprintf("MODEL_URL=http://127.0.0.1:1/v1\nMODEL_KEY=%s\nTELEGRAM_URL=http://127.0.0.1:1\nBOT_TOKEN=%s\n", fakemodel.Key, faketelegram.Token))
	running := in.gateway()

	talkAsTheOwner(t, in)
	scheduleJobs(in)
	pairAMember(in)
	token := strings.TrimSpace(in.run("tokens", "create", "kitchen", "--role", "member"))
	leaveWorkOpen(in)
	require.NoError(t, running.Process.Signal(os.Interrupt))
	require.NoError(t, running.Wait())
	outlastTheClock(t)

	dir := filepath.Join(homes, *writeHome)
	for _, rebuilt := range []string{"logs", "chela.lock", "memory/index"} {
		require.NoError(t, os.RemoveAll(filepath.Join(fixtureHome, rebuilt)))
	}
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "home"), os.DirFS(fixtureHome)))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "migrations.sha256"), migrationHashes(t), 0o644))
}

func talkAsTheOwner(t *testing.T, in *install) {
	in.write("workspace/MEMORY.md", "- Lives in Lisbon.\n")
	in.write("workspace/skills/packing/SKILL.md", "---\nname: packing\ndescription: Makes a packing list.\n---\nAsk how long the trip is.\n")
	in.model.Script(fakemodel.Say("Hello."))
	in.run("agent", "This is before-a-reset.")
	in.run("sessions", "reset", "main")
	in.run("sessions", "rename", "main", "Trips")
	in.model.Script(
		fakemodel.Call("write", `{"path":"packing.md","content":"- binoculars\n"}`),
		fakemodel.Call("memory_save", `{"text":"The ferry leaves at nine."}`),
		fakemodel.Say("Written."),
	)
	in.run("agent", "The code word is heron. Start a packing list.")
	in.model.Respond(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Say("We talked of herons.") })
	for range 3 {
		in.model.Script(fakemodel.Say("Indeed."))
		in.run("agent", strings.Repeat("A heron stands still for hours. ", 70))
	}
	require.Contains(t, in.run("agent", "/compact"), "Compacted")
	in.model.Script(fakemodel.Say("Good."))
	in.run("agent", "After the summary.")
}

func scheduleJobs(in *install) {
	to := []string{"--channel", "telegram", "--to", strconv.FormatInt(owner, 10)}
	in.run(append([]string{"cron", "add", "--name", "passport", "--at", "2099-01-31 09:00", "--remind", "Renew the passport"}, to...)...)
	added := in.run(append([]string{"cron", "add", "--json", "--name", "briefing", "--cron", "0 7 * * 1-5", "--message", "Brief me"}, to...)...)
	id := regexp.MustCompile(`"id": "([^"]+)"`).FindStringSubmatch(added)[1]
	in.model.Script(fakemodel.Say("The briefing."))
	in.run("cron", "run", id)
	in.replies(owner, 1)
	in.run("cron", "disable", id)
}

func pairAMember(in *install) {
	in.telegram.Say(member, "hello")
	in.replies(member, 1)
	in.run("pairing", "approve", "telegram", shortCode.FindString(in.run("pairing", "list")))
	in.model.Script(fakemodel.Say("A good name."))
	in.telegram.Say(member, "Мою собаку зовут Rex 🐕")
	in.replies(member, 3)
}

// leaveWorkOpen leaves an approval that is pending, and a reply that Telegram does not take.
func leaveWorkOpen(in *install) {
	in.model.Script(fakemodel.Call("write", `{"path":"SOUL.md","content":"Be brief."}`))
	in.telegram.Push(owner, `"text":"Change your character.","forward_origin":{"type":"hidden_user","date":1,"sender_user_name":"x"}`)
	in.replies(owner, 2)

	in.telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
		if method == "sendMessage" {
			faketelegram.Throttle(w, time.Hour)
		}
		return method == "sendMessage"
	})
	in.model.Script(fakemodel.Say("This reply had to wait."))
	in.telegram.Say(absent, "Are you there?")
	in.await("the reply to be mirrored", func() bool {
		files, _ := filepath.Glob(filepath.Join(in.home, "agents/main/sessions/*.jsonl"))
		return slices.ContainsFunc(files, func(file string) bool {
			text, _ := os.ReadFile(file)
			return strings.Contains(string(text), "had to wait")
		})
	})
}

// outlastTheClock is the one change that is not the binary's: no setting keeps an approval
// open for more than a year.
func outlastTheClock(t *testing.T) {
	db, err := sql.Open("sqlite", filepath.Join(fixtureHome, store.FileName))
	require.NoError(t, err)
	_, err = db.Exec(`UPDATE approvals SET expires_at = ?`, time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	require.NoError(t, err)
	require.NoError(t, db.Close())
}

func migrationHashes(t *testing.T) (list []byte) {
	files, err := filepath.Glob("../internal/store/migrations/*.sql")
	require.NoError(t, err)
	for _, file := range files {
		script, err := os.ReadFile(file)
		require.NoError(t, err)
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(script), filepath.Base(file))
	}
	return list
}
