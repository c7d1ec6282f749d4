package chela_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela"
	"github.com/chela-agent/chela/chelatest"
)

func TestMain(m *testing.M) {
	chela.Init()
	os.Exit(m.Run())
}

func ask(t *testing.T, app *chela.App, m chela.Message) string {
	t.Helper()
	reply, err := app.Ask(t.Context(), m)
	require.NoError(t, err)
	return reply.Text
}

type sum struct {
	A int `json:"a"`
	B int `json:"b,omitzero"`
}

func adder() chela.Tool {
	return chela.NewTool("add", "Add.", func(ctx context.Context, s sum) ([]any, error) { return []any{s.A + s.B, chela.TurnOf(ctx).User}, nil })
}

func TestAToolPassesTheGateForTheRolesThatHaveIt(t *testing.T) {
	app, model := chelatest.New(t)
	add := adder()
	add.Roles = []string{"clerk"}
	app.AddTool(add)
	app.AddRole("clerk", chela.Role{})
	call := func(role, args string) string {
		model.Script(chelatest.Call("add", args))
		return ask(t, app, chela.Message{Text: "go", User: "7", Role: role})
	}
	require.JSONEq(t, `[5,"7"]`, call("clerk", `{"a":2,"b":3}`))
	require.Contains(t, call("clerk", `{"b":3}`), "invalid arguments")
	require.Contains(t, call("", `{"a":2}`), "not available")

	var streamed strings.Builder
	model.Script(chelatest.Say("once"))
	for range 2 {
		require.Equal(t, "once", ask(t, app, chela.Message{Text: "hi", ID: "m1", OnText: func(text string) { streamed.WriteString(text) }}))
	}
	require.Equal(t, "onceonce", streamed.String())
	require.Len(t, model.Requests(), 7)
}

func TestMistakesAreReportedWhenTheAppOpens(t *testing.T) {
	for want, add := range map[string]func(*chela.App){
		"must be a struct": func(a *chela.App) {
			a.AddTool(chela.NewTool("n", "", func(context.Context, int) (int, error) { return 0, nil }))
		},
		"two tools":     func(a *chela.App) { a.AddTool(adder(), adder()) },
		"it has no Run": func(a *chela.App) { a.AddCommand(chela.Command{Name: "x"}) },
		"already a command": func(a *chela.App) {
			a.AddCommand(chela.Command{Name: "Stop", Run: func(context.Context, string) (string, error) { return "", nil }})
		},
		"an agent needs": func(a *chela.App) { a.AddAgent(chela.Agent{ID: "a b"}) },
		"no room":        func(a *chela.App) { a.OnStart(func(context.Context) error { return errors.New("no room") }) },
	} {
		app, _ := chelatest.New(t)
		add(app)
		require.ErrorContains(t, app.Start(), want)
	}
}

func TestAgentsCommandsAndHooks(t *testing.T) {
	app, model := chelatest.New(t)
	var events []string
	app.OnStart(func(context.Context) error { events = append(events, "start"); return nil })
	app.OnStop(func(context.Context) { events = append(events, "stop") })
	app.AddAgent(chela.Agent{ID: "books", SystemPrompt: "You keep the books.", Tools: []string{"read"}})
	app.AddCommand(chela.Command{Name: "which", Run: func(ctx context.Context, args string) (string, error) {
		if args != "" {
			return "", chela.Refusal("No arguments, please.")
		}
		return chela.TurnOf(ctx).Agent, nil
	}})
	require.Equal(t, "main", ask(t, app, chela.Message{Text: "/which"}))
	_, err := app.Ask(t.Context(), chela.Message{Text: "/which really"})
	require.Equal(t, chela.Refusal("No arguments, please."), err)

	ask(t, app, chela.Message{Text: "hi"})
	ask(t, app, chela.Message{Text: "hi", Agent: "books"})
	usual, books := model.Requests()[0], model.Requests()[1]
	require.Len(t, usual.Messages, 1)
	require.NotContains(t, usual.System, "You keep the books.")
	require.Contains(t, books.System, "You keep the books.")
	require.Len(t, books.Tools, 1)
	app.Close(t.Context())
	require.Equal(t, []string{"start", "stop"}, events)
}

func TestMiddlewareSurroundsInTheOrderOfAdding(t *testing.T) {
	app, model := chelatest.New(t)
	app.AddTool(adder())
	for _, mark := range []string{"1", "2"} {
		app.Use(chela.Middleware{
			Turn: func(ctx context.Context, t chela.Turn, next func(context.Context, string) (string, error)) (string, error) {
				if t.Text == "halt" {
					return "halted by " + mark, nil
				}
				text, err := next(ctx, t.Text+mark)
				return text + " turn" + mark, err
			},
			Model: func(ctx context.Context, req chela.ModelRequest, next func(context.Context, chela.ModelRequest) (chela.ModelReply, error)) (chela.ModelReply, error) {
				req.System += mark
				return next(ctx, req)
			},
			Tool: func(ctx context.Context, call chela.ToolCall, next func(context.Context) (string, error)) (string, error) {
				text, err := next(ctx)
				return text + " " + call.Name + mark, err
			},
		})
	}
	require.Equal(t, "halted by 1", ask(t, app, chela.Message{Text: "halt"}))
	model.Script(chelatest.Call("add", `{"a":1}`))
	require.Equal(t, `[1,"owner"] add2 add1 turn2 turn1`, ask(t, app, chela.Message{Text: "go"}))
	first := model.Requests()[0]
	require.True(t, strings.HasSuffix(first.System, "12") && strings.HasSuffix(first.Messages[0].Text, "go12"))
}

func TestAWorkflowRunsAgainAfterItsSubagentsAndRepeatsNoStep(t *testing.T) {
	app, model := chelatest.New(t)
	var charges, attempts int
	app.AddTool(chela.NewTool("charge", "Charge.", func(context.Context, struct{}) (int, error) { charges++; return charges, nil }))
	app.AddSubagent(chela.Subagent{Name: "critic", SystemPrompt: "Find fault.", Tools: []string{}})
	app.AddWorkflow(chela.NewWorkflow("order", "Order.", func(ctx context.Context, flow *chela.Flow, in sum) (string, error) {
		attempts++
		results, err := flow.Parallel(ctx, chela.Progress("ordering"), chela.UseTool("charge", struct{}{}), chela.AskSubagent("critic", "judge"), chela.AskAgent("nobody", "x"))
		if err != nil {
			return "", err
		}
		require.ErrorContains(t, results[3].Err, "allowAgents")
		return flow.Do(ctx, chela.AskModel(chela.Question{Prompt: strings.Repeat(results[1].Text+results[2].Text, in.A)}))
	}))
	model.Script(chelatest.Say("fine"))
	require.Equal(t, "1fine1fine", ask(t, app, chela.Message{Text: `/workflows run order {"a":2}`}))
	require.Equal(t, []int{1, 2}, []int{charges, attempts})
	require.Contains(t, model.Requests()[0].System, "Find fault.")
	require.Empty(t, model.Requests()[0].Tools)
}

type flaky struct {
	chelatest.Model
	failed bool
}

func (f *flaky) Generate(context.Context, chela.ModelRequest, func(string)) (chela.ModelReply, error) {
	if !f.failed {
		f.failed = true
		return chela.ModelReply{}, chela.ErrUnavailable
	}
	return chela.ModelReply{Text: "at last", Usage: chela.Usage{Output: 1e6}}, nil
}

func TestAModelOfOnesOwnIsRetriedAndBudgeted(t *testing.T) {
	app, _ := chelatest.New(t)
	app.AddModel(chela.ModelInfo{Name: "test/dear", OutputPrice: 20, Default: true}, &flaky{})
	require.Equal(t, "at last", ask(t, app, chela.Message{Text: "hi"}))
	_, err := app.Ask(t.Context(), chela.Message{Text: "more"})
	require.ErrorContains(t, err, "budget")
}

// twiceBus delivers every envelope twice, after one that is malformed.
type twiceBus chan []byte

func (b twiceBus) Publish(_ context.Context, _ string, envelope []byte) error {
	b <- []byte("{")
	b <- envelope
	b <- envelope
	return nil
}

func (b twiceBus) Consume(ctx context.Context, accept func([]byte) error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case envelope := <-b:
			if err := accept(envelope); err != nil {
				return err
			}
		}
	}
}

type memoryFiles struct {
	mu    sync.Mutex
	files fstest.MapFS
}

func (m *memoryFiles) Read(_ context.Context, space, name string) ([]byte, error) {
	return m.files.ReadFile(path.Join(space, name))
}

func (m *memoryFiles) Stat(_ context.Context, space, name string) (chela.FileInfo, error) {
	info, err := fs.Stat(m.files, path.Join(space, name))
	if err != nil {
		return chela.FileInfo{}, err
	}
	return chela.FileInfo{Name: info.Name(), IsDir: info.IsDir(), Size: info.Size()}, nil
}

func (m *memoryFiles) List(_ context.Context, space, name string) (infos []chela.FileInfo, err error) {
	entries, err := m.files.ReadDir(path.Join(space, name))
	for _, e := range entries {
		infos = append(infos, chela.FileInfo{Name: e.Name(), IsDir: e.IsDir()})
	}
	return infos, err
}

func (m *memoryFiles) Apply(_ context.Context, space string, changes []chela.FileChange) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		m.files[path.Join(space, c.Name)] = &fstest.MapFile{Data: c.Data}
	}
	return nil
}

func TestABusAndFilesOfOnesOwn(t *testing.T) {
	app, model := chelatest.New(t)
	files := &memoryFiles{files: fstest.MapFS{}}
	app.SetBus(make(twiceBus))
	app.SetFiles(files)
	require.NoError(t, app.Start())
	model.Script(chelatest.Call("write", `{"path":"a/b.txt","content":"kept"}`), chelatest.Say("done"), chelatest.Call("grep", `{"pattern":"kep"}`))
	require.NoError(t, app.Publish(t.Context(), chela.Message{Text: "write"}))
	require.Contains(t, ask(t, app, chela.Message{Text: "find"}), "a/b.txt")
	require.Equal(t, "kept", string(files.files["main/a/b.txt"].Data))
	require.Len(t, model.Requests(), 4)
}

// A hall is a chat service in which the test is the only person.
type hall struct {
	said chan chela.Incoming
	sent chan chela.Outgoing
}

func (h hall) Listen(ctx context.Context, receive func(chela.Incoming) error) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case m := <-h.said:
			if err := receive(m); err != nil {
				return err
			}
		}
	}
}

func (h hall) Send(_ context.Context, m chela.Outgoing) error {
	h.sent <- m
	return nil
}

func TestAChannelOfOnesOwnHasPairingApprovalsAndChunks(t *testing.T) {
	app, model := chelatest.New(t)
	h := hall{make(chan chela.Incoming), make(chan chela.Outgoing, 10)}
	app.AddChannel(chela.ChannelInfo{Name: "hall", Roles: map[string]string{"1": "owner"}, MaxLength: 300}, h)
	add := adder()
	add.Approval = func(args json.RawMessage) string { return "add " + string(args) }
	app.AddTool(add)
	require.NoError(t, app.Start())

	h.said <- chela.Incoming{ID: "0", User: "1", Bot: true, Text: "/status"}
	h.said <- chela.Incoming{ID: "a", User: "2", Text: "hello"}
	require.Contains(t, (<-h.sent).Text, "pairing approve")

	model.Script(chelatest.Call("add", `{"a":4}`))
	h.said <- chela.Incoming{ID: "b", User: "1", Text: "add"}
	require.Contains(t, (<-h.sent).Text, `add {"a":4}`)
	h.said <- chela.Incoming{ID: "c", User: "1", Text: "/approve"}
	require.Contains(t, (<-h.sent).Text+(<-h.sent).Text, `[4,"1"]`)

	require.NoError(t, app.Publish(t.Context(), chela.Message{Text: strings.Repeat("word ", 100), Channel: "hall", Verbatim: true}))
	first, second := <-h.sent, <-h.sent
	require.Equal(t, 100, strings.Count(first.Text+second.Text, "word"))
	require.Equal(t, "1", second.Chat)
}
