package settings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/turn"
)

var keyName = lazy.Regexp(`^[A-Za-z][\w-]{0,63}$`)

func (d *desk) planMCP(_ context.Context, t *turn.Turn, a args) (*plan, error) {
	c := d.Config()
	server, err := describedServer(c, a)
	if err != nil {
		return nil, err
	}
	p := &plan{Action: "Add an MCP server", Title: "the MCP server " + server.Key}
	block := "headers"
	if server.Value.Get("command") != nil {
		block, p.Notes = "env", []string{"This program runs outside the sandbox, and can read all of your files and keys."}
	}
	if a.KeyName != "" {
		if !keyName().MatchString(a.KeyName) {
			return nil, errors.New("keyName is the name of a header or a variable, such as Authorization or API_KEY, and never the key itself")
		}
		variable := c.FreeVariable(config.VariableFor("MCP", server.Key, a.KeyName, "SECRET"))
		p.Secret = &wantedSecret{What: "the key for the MCP server " + server.Key, Variables: []string{variable}}
		literal, err := json5.Set("the server", json5.Format(server.Value, ""), []string{block, a.KeyName}, json5.Quote(referenceFor(a.KeyName, variable)))
		if err == nil {
			server.Value, err = json5.Parse("the server", literal)
		}
		if err != nil {
			return nil, err
		}
	}
	change, err := c.NewServer(server)
	if err != nil {
		return nil, err
	}
	if err := config.CheckProposed(change); err != nil {
		return nil, fmt.Errorf("%w (name the header or variable of a key in keyName)", err)
	}
	return d.withChanges(t, p, change)
}

// describedServer reads a URL, a command line, or the JSON that a server's page gives.
func describedServer(c *config.Config, a args) (server json5.Member, err error) {
	literal := a.Value
	switch {
	case a.Value == "":
		return server, errors.New("give the server a short name, and its URL or its command line as value")
	case strings.HasPrefix(a.Value, "{") || strings.HasPrefix(a.Value, `"mcpServers"`):
		pasted, err := config.PastedServers("value", a.Value)
		switch {
		case err != nil:
			return server, err
		case len(pasted) > 1:
			return server, errors.New("that has several servers; add them one at a time")
		case len(pasted) == 1:
			a.Name, literal = cmp.Or(a.Name, pasted[0].Key), json5.Format(pasted[0].Value, "")
		}
	case strings.HasPrefix(a.Value, "https://") || strings.HasPrefix(a.Value, "http://"):
		literal = "{ url: " + json5.Quote(a.Value) + " }"
	default:
		words, err := shell.Fields(a.Value, func(name string) string { return map[string]string{"HOME": c.Vars.Get("HOME")}[name] })
		if err != nil || len(words) == 0 || strings.Contains(strings.ReplaceAll(a.Value, "$HOME", ""), "$") || strings.Contains(words[0], "=") {
			return server, errors.New("a command line is one program with its arguments, and has no pipes or variables; give anything more as JSON")
		}
		for i := range words {
			words[i] = json5.Quote(words[i])
		}
		literal = fmt.Sprintf("{ command: %s, args: [%s] }", words[0], strings.Join(words[1:], ", "))
	}
	if a.Name == "" {
		return server, errors.New("give the server a short name")
	}
	server.Key = a.Name
	server.Value, err = json5.Parse("value", literal)
	return server, err
}
