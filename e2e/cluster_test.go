//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

// A cluster is nodes with a home folder each, one Postgres, and the first one's fakes.
type cluster struct {
	*install
	postgres *services.Server
	nodes    []*node
}

type node struct {
	*install
	*process
	name string
}

// newCluster starts three nodes at the same moment, on an empty database.
func newCluster(t *testing.T, settings string, env ...string) *cluster {
	c := &cluster{install: loneInstall(t, settings)}
	c.postgres = services.Start(t, "postgres")
	for _, name := range []string{"a", "b", "c"} {
		n := &node{install: new(*c.install), name: name}
		n.home = t.TempDir()
		n.env = slices.Concat(c.env, env, []string{
			"CHELA_HOME=" + n.home, "CHELA__CHECKPOINTER__BACKEND=postgres", "CHELA__CHECKPOINTER__NODE=" + name, "CHELA__CHECKPOINTER__POSTGRES__DSN=" + c.postgres.PostgresDSN(),
		})
		n.write("base.json", c.read("base.json"))
		n.write("chela.json", c.read("chela.json"))
		n.process = n.launch()
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		n.awaitServing(n.process)
	}
	return c
}

// find returns the node that fits, as the node via sees them.
func (c *cluster) find(via *node, fits func(store.Node) bool) (found *node) {
	c.await("such a node", func() bool {
		var status monitor.StatusReport
		require.NoError(c.t, codec.Unmarshal([]byte(via.run("status", "--json")), &status))
		for _, n := range c.nodes {
			if slices.ContainsFunc(status.Nodes, func(row store.Node) bool { return row.Name == n.name && fits(row) }) {
				found = n
			}
		}
		return found != nil
	})
	return found
}

func (c *cluster) other(than *node) *node {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n != than })]
}

func holdsTheBot(n store.Node) bool { return strings.Contains(n.Leases, "telegram") }
func runsATurn(n store.Node) bool   { return n.Turns > 0 }

func (n *node) signal(s syscall.Signal) { require.NoError(n.t, n.Process.Signal(s)) }

func (n *node) ask(token string, p gateway.RunParams) turn.Result {
	result, err := gateway.AgentRun.Call(n.t.Context(), &rpc.Client{URL: n.url, Token: token, HTTP: http.DefaultClient}, p)
	require.NoError(n.t, err)
	return result
}

// marks returns the lines that commands have added to marks.txt, on any node.
func (c *cluster) marks() (lines []string) {
	for _, n := range c.nodes {
		lines = append(lines, strings.Fields(n.read("workspace/marks.txt"))...)
	}
	return lines
}

func TestAnotherNodeTakesOverFromOneThatIsKilledOrPaused(t *testing.T) {
	c := newCluster(t, "")
	for i, fault := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		release, asked := make(chan struct{}), atomic.Int32{}
		c.model.Script(fakemodel.Exec(fmt.Sprintf("echo before%d | tee -a marks.txt", i)))
		c.model.Respond(func(fakemodel.Request) fakemodel.Reply {
			if asked.Add(1) == 1 {
				select {
				case <-release:
				case <-t.Context().Done():
				}
				return fakemodel.Exec("echo late >> marks.txt")
			}
			return fakemodel.Say("taken over")
		})
		c.telegram.Say(owner, "work")
		c.await("the second model call", func() bool { return asked.Load() == 1 })
		victim := c.find(c.nodes[0], runsATurn)
		began := time.Now()
		victim.signal(fault)
		require.Equal(t, "taken over", strings.TrimPrefix(c.replies(owner, i+1)[i], chat.RepeatNote))
		t.Logf("takeover after %v: %v", fault, time.Since(began))
		require.Less(t, time.Since(began), 15*time.Second)

		close(release)
		if fault == syscall.SIGKILL {
			victim.kill()
			victim.process = victim.gateway()
		} else {
			victim.signal(syscall.SIGCONT)
		}
		c.find(c.other(victim), func(n store.Node) bool { return n.Name == victim.name })
	}
	require.ElementsMatch(t, []string{"before0", "before1"}, c.marks(), "a node that wakes without its lease starts nothing")
	require.Len(t, c.settled(2), 2)
	require.Contains(t, c.nodes[1].run("audit", "verify"), "intact")
}

func TestStopsApprovalsJobsAndLimitsHoldAcrossNodes(t *testing.T) {
	c := newCluster(t, `agents: { rateLimitRpm: 2 }, budget: { dailyUsd: 1 },
	  models: { providers: { fake: { models: [{ id: "one" }, { id: "dear", maxTokens: 1000, cost: { input: 0, output: 400 } }] } } }`,
		"CHELA__AGENTS__DEFAULTS__WORKSPACE="+t.TempDir()) // An approval names the folder, so its path must not differ.
	a, b := c.nodes[0], c.nodes[1]

	c.model.Script(fakemodel.Reply{Text: "never", Delay: time.Hour})
	stopped := make(chan string)
	go func() { stdout, _, _ := a.try("agent", "--json", "think"); stopped <- stdout }()
	c.other(c.find(b, runsATurn)).run("agent", "/stop")
	require.Contains(t, <-stopped, `"stopped"`)

	c.model.Script(fakemodel.Call("exec", `{"command":"echo allowed","elevated":true}`))
	c.telegram.Say(owner, "leave the sandbox")
	question := c.telegram.Await(owner, 1, waitTimeout)[0]
	for _, command := range question.Buttons {
		if id, ok := strings.CutPrefix(command, "/approve "); ok && !strings.Contains(id, " ") {
			c.other(c.find(a, holdsTheBot)).run("agent", command)
		}
	}
	require.Equal(t, "result: allowed", c.replies(owner, 2)[1])

	b.run("cron", "add", "--at", "1s", "--remind", "once")
	require.Equal(t, "⏰ once", c.settled(3)[2])

	token := strings.Fields(a.run("tokens", "create", "guest", "--role", "member"))[0]
	var statuses []string
	for _, n := range c.nodes {
		statuses = append(statuses, string(n.ask(token, gateway.RunParams{Message: "hi"}).Status))
	}
	require.Equal(t, []string{"ok", "ok", "error"}, statuses)

	token = strings.Fields(a.run("tokens", "create", "visitor", "--role", "member"))[0]
	c.model.Script(fakemodel.Reply{Text: "never", Delay: time.Hour})
	go func() { stopped <- string(a.ask(token, gateway.RunParams{Message: "think"}).Status) }()
	c.other(c.find(b, runsATurn)).run("tokens", "revoke", "visitor")
	require.Equal(t, "stopped", <-stopped)

	// Each call reserves and costs $0.40, so two fit.
	c.model.Respond(func(fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "paid", Usage: llm.Usage{Output: 1000}, Delay: time.Second}
	})
	answers := make(chan string)
	for i := range 6 {
		go func() {
			stdout, _, _ := c.nodes[i%3].try("agent", "--model", "fake/dear", "--session", fmt.Sprint("s", i), "spend")
			answers <- stdout
		}()
	}
	paid := 0
	for range 6 {
		paid += strings.Count(<-answers, "paid")
	}
	require.Equal(t, 2, paid)
}

func TestNodesRefuseASettingFromAChatAndLetAPersonIn(t *testing.T) {
	c := newCluster(t, "")
	c.obeySettings()
	c.hear(`settings {"action":"budget","value":20}`, "Finished.")
	require.Contains(t, c.model.LastRequest().Last().Text, "each node has files of its own")
	c.telegram.Say(unpaired, "hello")
	c.replies(unpaired, 1)
	c.hear(`settings {"action":"let_in","name":"User"}`, "May I")
	c.hear("/approve", "is in, as member")
	require.Contains(t, c.replies(unpaired, 2)[1], "You are in")
}

func TestAnyNodeTakesAChannelsWebhook(t *testing.T) {
	c := newCluster(t, `channels: { telegram: { webhookUrl: "https://bot.test/channels/telegram/default" } }`)
	c.await("the webhook", func() bool { return c.telegram.Settings().Secret != "" })
	call := func(n *node, update faketelegram.Update, secret string) int {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, n.url+"/channels/telegram/default", strings.NewReader(update.JSON()))
		require.NoError(t, err)
		req.Header.Set("X-Telegram-Bot-Api-Secret-Token", secret)
		resp, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		return resp.StatusCode
	}
	for i, n := range c.nodes {
		update := c.telegram.Say(owner, n.name)
		require.Equal(t, http.StatusUnauthorized, call(n, update, "wrong"))
		require.Equal(t, http.StatusOK, call(n, update, c.telegram.Settings().Secret))
		require.Equal(t, http.StatusOK, call(c.other(n), update, c.telegram.Settings().Secret), "a repeat")
		c.replies(owner, i+1)
	}
	require.Equal(t, []string{"echo: a", "echo: b", "echo: c"}, c.replies(owner, 3))
}

// stormTest has three nodes answer 2,000 messages in 100 conversations while nodes are
// killed and paused and each server restarts. Every tenth message runs a command.
func stormTest(t *testing.T, broker *services.Server, env ...string) {
	const people, each = 100, 20
	var roles []string
	for person := range people {
		roles = append(roles, fmt.Sprintf(`"%d": "owner"`, 5000+person))
	}
	c := newCluster(t, `logging: { level: "warn" }, messages: { queue: { mode: "followup" } },
	  channels: { telegram: { streaming: "off", userRoles: {`+strings.Join(roles, ",")+`} } }`, env...)
	var answered atomic.Int32
	c.model.Respond(func(r fakemodel.Request) fakemodel.Reply {
		var asked string
		for _, m := range r.Messages {
			if m.Role == llm.User {
				asked = fakemodel.Unstamped(m.Text)
			}
		}
		if r.Last().Role == llm.User && strings.HasSuffix(asked, "3") {
			return fakemodel.Exec("echo " + asked + " >> marks.txt")
		}
		answered.Add(1)
		return fakemodel.Say(asked)
	})
	name := func(person, i int) string { return fmt.Sprintf("p%d-%02d", person, i) }
	restart := func(s *services.Server) func() {
		return func() {
			s.Crash()
			s.Up()
		}
	}
	replace := func(n *node) {
		n.kill()
		n.process = n.gateway()
	}
	var paused *node
	faults := []func(){
		func() { replace(c.find(c.nodes[0], holdsTheBot)) },
		func() { paused = c.find(c.nodes[0], holdsTheBot); paused.signal(syscall.SIGSTOP) },
		func() { paused.signal(syscall.SIGCONT) },
		restart(c.postgres),
		func() { replace(c.other(c.find(c.nodes[0], holdsTheBot))) },
		restart(broker),
	}
	// Each fault strikes while a wave of messages is being answered.
	began, sent := time.Now(), 0
	for wave, fault := range faults {
		for end := each * (wave + 1) / len(faults); sent < end; sent++ {
			for person := range people {
				c.telegram.Say(int64(5000+person), name(person, sent))
			}
		}
		require.Eventually(t, func() bool { return int(answered.Load()) >= people*sent-150 }, 3*time.Minute, 10*time.Millisecond)
		fault()
	}

	repeats := 0
	for person := range people {
		var want, got []string
		for i := range each {
			want = append(want, name(person, i))
		}
		require.Eventually(t, func() bool {
			got = faketelegram.Texts(c.telegram.Sent(int64(5000 + person)))
			return slices.ContainsFunc(got, func(text string) bool { return strings.HasSuffix(text, want[each-1]) })
		}, 3*time.Minute, 20*time.Millisecond)
		var firsts []string
		for _, text := range got {
			text = strings.TrimPrefix(text, chat.RepeatNote)
			if !slices.Contains(firsts, text) {
				firsts = append(firsts, text)
			}
		}
		require.Equal(t, want, firsts)
		repeats += len(got) - each
	}
	marks := c.marks()
	slices.Sort(marks)
	require.Len(t, slices.Compact(slices.Clone(marks)), len(marks), "no command ran twice")
	t.Logf("%d messages in %v; %d of %d commands ran; %d replies were sent twice", people*each, time.Since(began).Round(time.Second), len(marks), people*each/10, repeats)
	require.Greater(t, len(marks), people*each/10*3/4)
}

// TestClusterThroughput reports what three calm nodes manage. Run it by name, with -v.
func TestClusterThroughput(t *testing.T) {
	const people, each = 100, 10
	c := newCluster(t, `messages: { queue: { mode: "followup" } }, channels: { telegram: { dmPolicy: "open", allowFrom: ["*"] } }, agents: { rateLimitRpm: 0 }`)
	statements := func() (sum int) {
		for _, n := range c.nodes {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, n.url+"/metrics", nil)
			require.NoError(t, err)
			req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(n.run("gateway", "token")))
			resp, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, errors.Join(err, resp.Body.Close()))
			count, err := strconv.Atoi(string(regexp.MustCompile(`(?m)^chela_postgres_statements_total (\d+)`).FindSubmatch(body)[1]))
			require.NoError(t, err)
			sum += count
		}
		return sum
	}
	before, began := statements(), time.Now()
	for i := range people * each {
		c.telegram.Say(int64(5000+i%people), "hello")
	}
	for person := range people {
		require.Len(t, c.telegram.Await(int64(5000+person), each, 5*time.Minute), each)
	}
	t.Logf("%.0f turns a second, %d statements a turn", people*each/time.Since(began).Seconds(), (statements()-before)/(people*each))
}

func TestAStormOnRabbitMQ(t *testing.T) {
	broker := services.Start(t, "rabbitmq")
	stormTest(t, broker, "CHELA__BUS__BACKEND=rabbitmq", "CHELA__BUS__RABBITMQ__URL="+broker.RabbitMQURL())
}

func TestAStormOnKafka(t *testing.T) {
	broker := services.Start(t, "kafka")
	stormTest(t, broker, "CHELA__BUS__BACKEND=kafka", fmt.Sprint("CHELA__BUS__KAFKA__BROKERS=127.0.0.1:", broker.Port),
		"CHELA__BUS__KAFKA__CAFILE="+broker.Dir+"/server.crt", "CHELA__BUS__KAFKA__USERNAME=chela", "CHELA__BUS__KAFKA__PASSWORD=chela-secret")
}

func TestASQLiteHomeMovesToPostgresAndGoesOn(t *testing.T) {
	in := newInstall(t, `agents: { backend: { backend: "store" } }`)
	dsn := services.Start(t, "postgres").PostgresDSN()
	in.model.Script(fakemodel.Call("write", `{"path":"odd.bin","content":"a\u0000b"}`), fakemodel.Call("write", `{"path":"empty","content":""}`))
	in.run("agent", "remember the heron")
	in.run("cron", "add", "--at", "9d", "--remind", "feed it")
	require.Contains(t, in.fail("store", "migrate", "--to", strings.Replace(dsn, "chela-secret", "wrong", 1)), "password authentication failed")
	require.Contains(t, in.run("store", "migrate", "--to", dsn), "verified")
	require.Contains(t, in.fail("store", "migrate", "--to", dsn), "in use already")

	in.env = append(in.env, "CHELA__CHECKPOINTER__BACKEND=postgres", "CHELA__CHECKPOINTER__POSTGRES__DSN="+dsn)
	in.model.Script(fakemodel.Call("ls", `{}`))
	require.Contains(t, in.run("agent", "and now?"), "odd.bin")
	require.Contains(t, in.model.LastRequest().Messages[0].Text, "heron")
	require.Contains(t, in.run("cron", "list"), "feed it")
	require.Contains(t, in.run("audit", "verify"), "intact")
}
