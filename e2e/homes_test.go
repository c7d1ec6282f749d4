package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// homes has a folder for each release, which no later one may change: its home folder as
// [TestWriteTheHomeFixture] left it, the token that it issued, and its migrations' hashes.
const homes = "testdata/homes"

// Those in a released home's chats, beside the owner.
const (
	member int64 = 2002
	// absent is a member whose chat was down when their reply was ready.
	absent int64 = 3003
	// pastUpdates is more than Telegram has sent to any released home.
	pastUpdates = 100
)

var shortCode = regexp.MustCompile(`[A-Z2-9]{8}`)

func TestEveryReleasedHomeOpensWhole(t *testing.T) {
	t.Parallel()
	releases, err := filepath.Glob(filepath.Join(homes, "*", "home"))
	require.NoError(t, err)
	require.NotEmpty(t, releases)
	for _, dir := range releases {
		t.Run(filepath.Base(filepath.Dir(dir)), func(t *testing.T) {
			in := emptyInstall(t)
			require.NoError(t, os.CopyFS(in.home, os.DirFS(dir)))
			in.pointAtFakes()
			for range pastUpdates {
				in.telegram.Event("channel_post", `"message_id":1,"chat":{"id":-1,"type":"channel"}`)
			}
			running := in.gateway()

			findsWhatWasStored(t, in)
			secret, err := os.ReadFile(filepath.Join(dir, "..", "token"))
			require.NoError(t, err)
			run, err := gateway.AgentRun.Call(t.Context(), &rpc.Client{URL: running.url, Token: string(secret), HTTP: http.DefaultClient}, gateway.RunParams{Message: "/whoami"})
			require.NoError(t, err)
			require.Contains(t, run.Text, "`api:kitchen`, in the role member")
			goesOn(t, in)
			// A clean stop brings the mirror up to date.
			require.NoError(t, running.Process.Signal(os.Interrupt))
			require.NoError(t, running.Wait())
			keepsItsFiles(t, in, dir)
		})
	}
}

// pointAtFakes lays the fakes' addresses over those in a released home's .env.
func (in *install) pointAtFakes() {
	in.env = append(in.env, "MODEL_URL="+in.modelURL, "TELEGRAM_URL="+in.telegramURL)
}

func findsWhatWasStored(t *testing.T, in *install) {
	for command, want := range map[string]string{
		"sessions list":                   `(?s)agent:main:main .*Trips`,
		"sessions show main":              `(?s)code word is heron.*write.*packing\.md.*Wrote \d+ bytes.*Written\..*After the summary`,
		"sessions search before-a-reset":  `before-a-reset`,
		"cron list":                       `(?s)passport.*2099-01-31`,
		"cron runs":                       `(?s)ok .*The briefing`,
		"approvals":                       `SOUL\.md`,
		"pairing list":                    fmt.Sprintf(`%d .*member`, member),
		"tokens list":                     `kitchen +member`,
		"usage --by user --days 36500":    fmt.Sprintf(`telegram:%d +1 .*\$0\.\d*[1-9]`, member),
		"audit --limit 1000":              `(?s)tool\.call.*pairing\.approved.*token\.created.*approval\.asked`,
		"audit verify":                    `records are intact`,
		"memory search when is the ferry": `ferry leaves at nine`,
		"skills list":                     `packing`,
	} {
		require.Regexp(t, want, in.run(strings.Fields(command)...), command)
	}
	require.Empty(t, in.model.Requests(), "nothing that was finished runs again")
}

func goesOn(t *testing.T, in *install) {
	require.Len(t, in.replies(absent, 1), 1)
	require.Contains(t, in.replies(absent, 1)[0], "This reply had to wait.")

	in.model.Script(fakemodel.Say("Still heron."))
	require.Equal(t, "Still heron.\n", in.run("agent", "Which word?"))
	asked := string(in.model.LastRequest().Body)
	require.Regexp(t, `(?s)Lives in Lisbon.*We talked of herons.*After the summary.*Which word\?`, asked)
	require.NotContains(t, asked, "Written.", "the summary stands for it")

	in.model.Script(fakemodel.Say("Rex."))
	in.telegram.Say(member, "What is my dog called?")
	require.Equal(t, []string{"Rex."}, in.replies(member, 1))
	require.Contains(t, string(in.model.LastRequest().Body), "Мою собаку зовут Rex 🐕")

	in.model.Script(fakemodel.Say("Changed."))
	in.run("approvals", "approve", shortCode.FindString(in.run("approvals")))
	in.await("the approved turn to end", func() bool { return slices.Contains(in.replies(owner, 0), "Changed.") })
	require.Equal(t, "Be brief.", in.read("workspace/SOUL.md"))
	require.Contains(t, in.run("audit", "verify"), "records are intact")
}

// keepsItsFiles checks that each file still starts as it did, other than those that must change.
func keepsItsFiles(t *testing.T, in *install, released string) {
	changing := []string{"chela.db", "workspace/SOUL.md"}
	require.NoError(t, fs.WalkDir(os.DirFS(released), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || slices.Contains(changing, name) {
			return err
		}
		was, err := os.ReadFile(filepath.Join(released, name))
		if filepath.Ext(name) == ".jsonl" {
			// A mirror's first line says where its home is.
			_, entries, _ := strings.Cut(string(was), "\n")
			require.Contains(t, in.read(name), entries, name)
		} else {
			require.Equal(t, string(was), in.read(name), name)
		}
		return err
	}))
}
