// Package chelatest tests programs that embed Chela, with a model that follows a script.
package chelatest

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/chela-agent/chela"
)

// A Model gives scripted replies in order. With none left, it answers with the text of
// the last message, which after a call is the tool's result. Its zero value is ready.
type Model struct {
	mu       sync.Mutex
	script   []chela.ModelReply
	requests []chela.ModelRequest
}

// Say is a reply of text.
func Say(text string) chela.ModelReply { return chela.ModelReply{Text: text} }

// Call is a reply that calls a tool with arguments in JSON.
func Call(tool, args string) chela.ModelReply {
	return chela.ModelReply{Calls: []chela.ToolCall{{Name: tool, Args: args}}}
}

// Script adds replies.
func (m *Model) Script(replies ...chela.ModelReply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = append(m.script, replies...)
}

// Requests returns all that the model has been asked.
func (m *Model) Requests() []chela.ModelRequest {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Generate implements [chela.Model].
func (m *Model) Generate(_ context.Context, req chela.ModelRequest, stream func(string)) (chela.ModelReply, error) {
	m.mu.Lock()
	reply := Say(req.Messages[len(req.Messages)-1].Text)
	m.requests = append(m.requests, req)
	if len(m.script) > 0 {
		reply, m.script = m.script[0], m.script[1:]
	}
	m.mu.Unlock()
	stream(reply.Text)
	return reply, nil
}

// New returns an assistant in an empty home folder, on a free port, that answers with a
// scripted model and closes with the test. TestMain must call [chela.Init].
func New(t testing.TB) (*chela.App, *Model) {
	t.Helper()
	model := &Model{}
	app := chela.New(chela.Options{Home: t.TempDir(), Config: "{ gateway: { port: 0 } }", Log: t.Output()})
	app.AddModel(chela.ModelInfo{Name: "test/scripted", Default: true}, model)
	t.Cleanup(func() { app.Close(context.Background()) })
	return app, model
}
