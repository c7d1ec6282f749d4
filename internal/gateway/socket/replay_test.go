package socket_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

// lacking matches what OpenClaw 2026.2.23 sent and Chela does not, as docs/api.md says.
var lacking = regexp.MustCompile(strings.Join([]string{
	`^event (health|agent tool update)$`,
	`^connect\.payload\.(canvasHostUrl|snapshot\.presence\[\])$`,
	`\.channels\.telegram\.(probe|lastProbeAt|tokenSource|accounts|mode|lastStartAt|lastStopAt)$`,
	`\.heartbeat\.(prompt|target|ackMaxChars)$`,
	`^agent\.payload\.result\.meta\.(systemPromptReport|agentMeta\.(lastCallUsage|promptTokens))$`,
	`^sessions\.list\.payload\.sessions\[\]\.(origin|systemSent|deliveryContext|last(Channel|To|AccountId)|displayName|channel|subject)$`,
	`^cron\.status\.payload\.storePath$`,
	`^event agent tool result\.payload\.data\.meta$`,
	`^event agent tool .*\.seq$`,
}, "|"))

// differences lists where got lacks a key of want, or has another type. Lists are
// compared by the union of their items.
func differences(path string, want any, got []any) (found []string) {
	if lacking.MatchString(path) || want == nil && len(got) > 0 {
		return nil
	}
	got = slices.DeleteFunc(slices.Clone(got), func(g any) bool { return fmt.Sprintf("%T", g) != fmt.Sprintf("%T", want) })
	if len(got) == 0 {
		return []string{path}
	}
	if strings.HasSuffix(path, ".arguments") || strings.HasSuffix(path, ".args") {
		// The model chooses a call's arguments, so they are not compared.
		return nil
	}
	switch want := want.(type) {
	case map[string]any:
		for key, w := range want {
			var members []any
			for _, g := range got {
				if member, ok := g.(map[string]any)[key]; ok {
					members = append(members, member)
				}
			}
			found = append(found, differences(path+"."+key, w, members)...)
		}
	case []any:
		var items []any
		for _, g := range got {
			items = append(items, g.([]any)...)
		}
		for _, w := range want {
			found = append(found, differences(path+"[]", w, items)...)
		}
	}
	return found
}

// kind names an answer by its method, and an event by what it reports.
func kind(frame value, methods map[string]string) string {
	if frame.text("type") == "res" {
		return methods[frame.text("id")]
	}
	words := []string{"event"}
	for _, path := range []string{"event", "payload.stream", "payload.data.phase", "payload.state", "payload.action"} {
		if frame.at(path).v != nil {
			words = append(words, frame.text(path))
		}
	}
	return strings.Join(words, " ")
}

// resign gives a recorded connect a proof for this connection, with the same fault if it had one.
func resign(t *testing.T, frame value, recorded []value, k *client) {
	var p struct {
		Client struct {
			ID   string `json:"id"`
			Mode string `json:"mode"`
		} `json:"client"`
		Scopes []string `json:"scopes"`
		Auth   struct {
			Token string `json:"token"`
		} `json:"auth"`
	}
	require.NoError(t, codec.Unmarshal([]byte(frame.text("params")), &p))
	skew := time.Duration(frame.at("params.device.signedAt").v.(float64)-recorded[0].at("frame.payload.ts").v.(float64)) * time.Millisecond
	if recorded[2].text("frame.error.details.reason") == "device-signature" {
		p.Scopes = nil
	}
	frame.at("params").v.(map[string]any)["device"] = prove("recorded", p.Client.ID, p.Client.Mode, p.Scopes, p.Auth.Token, k.nonce(), time.Now().Add(skew))
}

// replay sends one connection's frames at their times, and compares what comes back.
func replay(t *testing.T, c *apptest.Chela, recorded []value) (found []string) {
	k, began, methods := dial(t, c, "/", nil), time.Now(), map[string]string{}
	for _, line := range recorded {
		c.Pass(time.Duration(line.at("ms").v.(float64))*time.Millisecond - time.Since(began))
		if frame := line.at("frame"); line.text("dir") == "c2s" && frame.v != nil {
			methods[frame.text("id")] = frame.text("method")
			if frame.at("params.device").v != nil {
				resign(t, frame, recorded, k)
			}
			k.write(marshal(frame.v))
		}
	}
	if len(recorded) > 30 {
		// This is long enough for a tick.
		c.Pass(30 * time.Second)
	}
	for _, line := range recorded {
		switch want := line.at("frame"); {
		case line.text("dir") == "c2s":
		case want.v == nil:
			assert.Equal(t, line.text("close.code"), fmt.Sprintf("%d", k.closeCode()))
		default:
			var like []any
			for _, got := range k.received() {
				same := func(path string) bool { return got.text(path) == want.text(path) }
				if kind(got, methods) == kind(want, methods) && same("id") && same("ok") && same("payload.status") && same("error.code") && same("error.details") {
					like = append(like, got.v)
				}
			}
			found = append(found, differences(kind(want, methods), want.v, like)...)
		}
	}
	return found
}

func capture(t *testing.T, name string) (conns [][]value) {
	data, err := os.ReadFile("testdata/" + name + ".jsonl")
	require.NoError(t, err)
	byConn := map[float64][]value{}
	for line := range strings.Lines(strings.ReplaceAll(string(data), "placeholder-gateway-token", apptest.Token)) {
		v := parse(t, line)
		byConn[v.at("conn").v.(float64)] = append(byConn[v.at("conn").v.(float64)], v)
	}
	for _, n := range slices.Sorted(maps.Keys(byConn)) {
		conns = append(conns, byConn[n])
	}
	return conns
}

func TestOpenClawsCapturesReplayWithTheSameShapes(t *testing.T) {
	const settings = `agents: { list: [{ id: "main", default: true }, { id: "work", name: "Work" }], defaults: { compaction: { keepRecentTokens: 0 } } }`
	apptest.Run(t, settings, func(t *testing.T, c *apptest.Chela) {
		c.WriteFile("IDENTITY.md", "- **Name:** Pip\r\n- **Emoji:** 🦀\r\n")
		c.Model.Respond(func(r fakemodel.Request) fakemodel.Reply {
			switch text := r.Last().Text; {
			case strings.HasSuffix(text, "Count slowly."):
				return fakemodel.Reply{Text: strings.Repeat("step ", 40), Pause: time.Second}
			case strings.HasSuffix(text, "List my notes.") && r.Last().Role == llm.User:
				return fakemodel.Call("read", `{"path":"IDENTITY.md"}`)
			}
			return fakemodel.Say("Done.")
		})
		owner := connect(t, c, apptest.Token)
		for _, message := range []string{"List my notes.", strings.Repeat("More. ", 500), "/compact"} {
			c.Ask(message)
		}
		owner.must("sessions.patch", `{"key":"agent:work:main","label":"Work","thinkingLevel":"low"}`)
		var found []string
		for _, name := range []string{"connect", "health", "agent", "chat-history", "chat-send", "chat-abort", "sessions-list", "cron-add", "cron-list", "tui", "errors"} {
			for i, conn := range capture(t, name) {
				// OpenClaw refused protocol 4, and clients whose id or mode it did not know.
				if name == "errors" && slices.Contains([]int{2, 6, 7, 9}, i+1) {
					require.Equal(t, "true", dial(t, c, "/", nil).call("connect", marshal(without(conn[1].at("frame.params"), "device"))).text("ok"))
					continue
				}
				found = append(found, replay(t, c, conn)...)
				c.Pass(time.Second)
			}
		}
		slices.SortFunc(found, cmp.Compare)
		require.Empty(t, slices.Compact(found))
	})
}

func without(v value, key string) any {
	delete(v.v.(map[string]any), key)
	return v.v
}
