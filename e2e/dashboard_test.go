package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/fakewhatsapp"
	"github.com/chela-agent/chela/internal/testkit/need"
)

const diskAnswer = "The workspace is small, and nothing in it is urgent.\n\n" +
	"| Folder | Size | Can go |\n|---|--:|---|\n| `exports/` | 212 MB | Yes, all of it is backed up |\n| `photos/` | 96 MB | No |\n\n" +
	"To clear out exports **older than a month**:\n\n```sh\n# list them first\nfind exports -name \"*.zip\" -mtime +30 -print\n```\n\nShall I do that every Sunday?"

// dashboardModel answers by the first word of a message.
func dashboardModel(r fakemodel.Request) (reply fakemodel.Reply) {
	last := r.Last()
	switch word, rest, _ := strings.Cut(fakemodel.Unstamped(last.Text), " "); {
	case last.Role == llm.Tool && strings.Contains(last.Text, "212M"):
		reply = fakemodel.Say(diskAnswer)
	case word == "What":
		reply = fakemodel.Exec("cat disk-usage.txt")
		reply.Thoughts = []fakemodel.Thought{{Text: "The nightly report has the sizes, so I will read that first."}}
	case word == "run":
		reply = fakemodel.Exec(rest)
		reply.Thoughts = []fakemodel.Thought{{Text: rest}}
	case word == "elevate":
		reply = fakemodel.Call("exec", fmt.Sprintf(`{"command":%q,"elevated":true}`, rest))
	case word == "twice":
		call := llm.Call{Name: "exec", Args: `{"command":"echo first","elevated":true}`}
		reply.Calls = []llm.Call{call, {Name: "exec", Args: `{"command":"echo second","elevated":true}`}}
	case word == "choose":
		reply = fakemodel.Call("offer_choices", `{"question":"Which day?","options":["Saturday","Sunday"]}`)
	case last.Role == llm.Tool && last.ToolName == "offer_choices":
		reply = fakemodel.Say("NO_REPLY")
	case word == "jot":
		reply = fakemodel.Call("write", fmt.Sprintf(`{"path":"jotted.txt","content":%q}`, rest+"\n"))
	case word == "send":
		reply = fakemodel.Say("Here it is.\nMEDIA:" + rest)
	case word == "slowly":
		reply = fakemodel.Reply{Text: "Once upon a time, and long before " + rest, Pause: 3 * time.Second}
	case word == "lazily":
		return fakemodel.Reply{Text: "Once upon a time, and " + rest, Pause: 4 * time.Second}
	case word == "fail":
		return fakemodel.Fail(http.StatusBadRequest, rest)
	case len(last.Images) > 0:
		reply = fakemodel.Say(fmt.Sprintf("I see %d image, and: %s", len(last.Images), rest))
	default:
		reply = fakemodel.Echo(r)
	}
	reply.Usage = llm.Usage{Input: 900, CacheRead: 3100, Output: 120}
	return reply
}

func seedLongHistory(in *install) {
	db, err := store.Open(filepath.Join(in.home, "chela.db"))
	require.NoError(in.t, err)
	messages := make([]llm.Message, 10_000)
	for i := range messages {
		messages[i] = llm.Message{Role: []llm.Role{llm.User, llm.Assistant}[i%2], Text: fmt.Sprintf("Line %d of a **long** talk", i)}
	}
	require.NoError(in.t, db.Update(func(tx *store.Tx) error {
		conversation, err := tx.OpenConversation("agent:main:long", "api:owner")
		if err == nil {
			_, err = tx.Append(conversation, "", messages...)
		}
		return err
	}))
	require.NoError(in.t, db.Close())
}

// sibling returns another install for the same test.
func (in *install) sibling() *install {
	other, user := *in, in.t.TempDir()
	other.home, other.env = user+"/.chela", []string{"HOME=" + user, "PATH=" + os.Getenv("PATH")}
	other.telegram = &faketelegram.Server{}
	other.telegramURL = serve(in.t, other.telegram)
	return &other
}

// The browser's side of this test is in web/tests, and asks this side for what a browser cannot do.
func TestTheDashboardInChromium(t *testing.T) {
	need.RealServer(t)
	chromium := need.Program(t, "chromium")
	const settings = `models: { providers: { fake: { models: [{ id: "one", cost: { input: 3, output: 15, cacheRead: 0.3 } }] } } },
		agents: { defaults: { models: { "fake/one": {}, "fake/two": {} } }, list: [{ id: "main" }, { id: "work" }] },
		channels: { telegram: { groups: { "-100": {} }, groupAllowFrom: ["*"] } },
		mcp: { servers: { notes: { command: "no-such-program" } } }`
	in := newInstall(t, settings)
	var killed atomic.Bool
	in.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		reply := dashboardModel(r)
		if killed.Load() && strings.Contains(reply.Text, "long before") {
			reply.Pause = 0
		}
		return reply
	})
	in.write("workspace/disk-usage.txt", "212M exports\n96M photos\n")
	in.write("workspace/skills/packing/SKILL.md", "---\nname: packing\ndescription: 'Makes packing lists <img src=x onerror=alert(1)>'\n---\nAsk where to.\n")
	seedLongHistory(in)
	seedOperations(in)
	p := in.gateway()
	address, err := url.Parse(p.url)
	require.NoError(t, err)
	// The gateway must come back on the same port after a restart.
	in.env = append(in.env, "CHELA__gateway__port="+address.Port())

	fresh, nobody := in.sibling(), serve(t, http.NotFoundHandler())
	phone := fakewhatsapp.Start(t)
	fakewhatsapp.Install(t, fresh.home)
	fresh.write("chela.json", fmt.Sprintf(`{
	  gateway: { port: 0 }, channels: { telegram: { enabled: false, apiRoot: %q }, whatsapp: { enabled: false, webSocketUrl: %[3]q } },
	  models: { providers: { ollama: { baseUrl: %[2]q }, llamacpp: { baseUrl: %[2]q }, lmstudio: { baseUrl: %[2]q } } },
	}`, fresh.telegramURL, nobody, phone.URL))
	fresh.gateway()

	control := http.NewServeMux()
	on := func(name string, f func(string) string) {
		control.HandleFunc("POST /"+name, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprint(w, f(string(body)))
		})
	}
	addHouseholdControls(in, on)
	on("chela", func(args string) string {
		said := in.run(strings.Fields(args)...)
		if strings.HasPrefix(args, "config set") || strings.HasPrefix(args, "config unset") {
			in.run("config", "reload") // The gateway would notice it only a moment later.
		}
		return said
	})
	on("fresh", func(args string) string { return fresh.run(strings.Fields(args)...) })
	on("next-code", func(string) string { phone.NextCode(); return "" })
	on("scan", func(string) string {
		phone.Scan()
		phone.Post(fakewhatsapp.Attrs{"from": fakewhatsapp.LID, "recipient": fakewhatsapp.LID}, fakewhatsapp.Text("/whoami"))
		return ""
	})
	on("whatsapp", func(string) string { return fmt.Sprintf("%+v", phone.Record()) })
	on("read", in.read)
	controlOperations(on, in, fresh)
	on("kill", func(string) string { p.kill(); killed.Store(true); return "" })
	on("start", func(string) string {
		if p.ProcessState != nil {
			p = in.gateway()
		}
		return ""
	})
	on("owner", func(text string) string { return in.telegram.Say(owner, text).JSON() })
	on("stranger", func(text string) string { return in.telegram.Say(2002, text).JSON() })
	on("group", func(line string) string {
		name, text, _ := strings.Cut(line, ": ")
		const members = `"message_id":%d,"chat":{"id":-100,"type":"group","title":"Kitchen table"},"from":{"id":%d,"first_name":%q},"text":%q`
		return in.telegram.Event("message", fmt.Sprintf(members, len(line), 3000+len(name), name, "@fake_bot "+text)).JSON()
	})
	on("received", func(string) string { return strings.Join(faketelegram.Texts(in.telegram.Sent(owner)), "\n") })
	on("block", func(blocked string) string {
		in.telegram.SetFault(func(method string, w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) bool {
			refuse := blocked != "no" && method == "sendMessage"
			if refuse && blocked == "down" {
				faketelegram.Fail(w, http.StatusBadGateway, "Bad Gateway")
			} else if refuse {
				faketelegram.Fail(w, http.StatusForbidden, "Forbidden: bot was blocked by the user")
			}
			return refuse
		})
		return ""
	})

	args := append([]string{"test", "--silent", "--prefix", "../web", "--"}, strings.Fields(os.Getenv("PLAYWRIGHT_ARGS"))...)
	playwright := exec.CommandContext(t.Context(), "npm", args...)
	playwright.Env = append(os.Environ(), "CHROMIUM="+chromium, "CONTROL="+serve(t, control),
		"MODEL_URL="+in.modelURL, "MODEL_KEY="+fakemodel.Key, "BOT_TOKEN="+faketelegram.Token)
	playwright.Stdout, playwright.Stderr = t.Output(), t.Output()
	require.NoError(t, playwright.Run())
}
