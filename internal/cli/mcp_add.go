package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/extend/mcp"
	"github.com/chela-agent/chela/internal/rpc"
)

type mcpFlags struct {
	env, headers []string
	transport    string
}

func (e *env) mcpAddCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use: "add [NAME URL | NAME -- COMMAND...]", Short: "Add a server, or the mcpServers block on standard input",
		Example: "  chela mcp add files -- npx -y @modelcontextprotocol/server-filesystem ~/Documents\n" +
			"  chela mcp add tracker https://mcp.example.com/mcp --header 'Authorization: Bearer KEY'\n  chela mcp add < claude_desktop_config.json",
		RunE: func(cmd *cobra.Command, args []string) error {
			servers, err := f.described(args)
			if len(args) == 0 {
				servers, err = e.pastedServers()
			}
			if err == nil {
				err = addServers(servers)
			}
			if err != nil {
				return err
			}
			return e.tryServers(cmd, servers)
		},
	}
	cmd.Flags().StringArrayVarP(&f.env, "env", "e", nil, "a variable for the command, as NAME=value")
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil, "a header for the URL, as 'Name: value'")
	cmd.Flags().StringVar(&f.transport, "transport", "", "streamable-http or sse (default: try both)")
	return cmd
}

var errMCPUsage = errors.New("give a name and a URL, or a name, -- and a command, or pipe in a file that has an mcpServers block")

func textNode(text string) *json5.Node { return &json5.Node{Kind: json5.String, Text: text} }

func (f mcpFlags) described(args []string) ([]json5.Member, error) {
	if len(args) < 2 {
		return nil, errMCPUsage
	}
	server := &json5.Node{Kind: json5.Object}
	set := func(key string, value *json5.Node) {
		server.Members = append(server.Members, json5.Member{Key: key, Value: value})
	}
	if len(args) == 2 && strings.Contains(args[1], "://") {
		set("url", textNode(args[1]))
	} else {
		words := &json5.Node{Kind: json5.Array}
		for _, word := range args[2:] {
			words.Items = append(words.Items, textNode(word))
		}
		set("command", textNode(args[1]))
		set("args", words)
	}
	if f.transport != "" {
		set("transport", textNode(f.transport))
	}
	for _, list := range []struct {
		key, separator string
		pairs          []string
	}{{"env", "=", f.env}, {"headers", ":", f.headers}} {
		object := &json5.Node{Kind: json5.Object}
		for _, pair := range list.pairs {
			name, value, ok := strings.Cut(pair, list.separator)
			if !ok {
				return nil, fmt.Errorf("write each of %s as NAME%sVALUE", list.key, list.separator)
			}
			object.Members = append(object.Members, json5.Member{Key: strings.TrimSpace(name), Value: textNode(strings.TrimSpace(value))})
		}
		if len(list.pairs) > 0 {
			set(list.key, object)
		}
	}
	return []json5.Member{{Key: args[0], Value: server}}, nil
}

func (e *env) pastedServers() ([]json5.Member, error) {
	text, err := e.pipedText(os.Stdin)
	if err != nil {
		return nil, err
	}
	servers, err := config.PastedServers("standard input", text)
	if err == nil && len(servers) == 0 {
		return nil, errMCPUsage
	}
	return servers, err
}

// addServers writes servers to the config, and their secrets to .env.
func addServers(servers []json5.Member) error {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	var changes []config.Change
	secrets := setting.Vars{}
	for _, server := range servers {
		extractSecrets(server, secrets)
		change, err := c.NewServer(server)
		if err != nil {
			return err
		}
		changes = append(changes, change)
	}
	apply := func(text string) (string, error) { return config.Apply(text, changes...) }
	// The secrets go first, so that a running gateway never reads a name without its value.
	err = config.Revise(dir, os.Environ(), func(text string) (string, error) {
		after, err := apply(text)
		if err == nil {
			_, err = config.Check(dir, append(os.Environ(), secrets.Environ()...), after)
		}
		return text, err
	})
	for name, value := range secrets {
		if err == nil {
			err = config.SetVar(dir, name, value)
		}
	}
	if err != nil {
		return err
	}
	return config.Revise(dir, os.Environ(), apply)
}

// extractSecrets moves a server's secrets to vars, and leaves references in their place.
func extractSecrets(server json5.Member, vars setting.Vars) {
	for _, block := range server.Value.Members {
		for _, m := range block.Value.Members {
			value := m.Value.Text
			if block.Key != "env" && block.Key != "headers" || m.Value.Kind != json5.String || value == "" ||
				strings.Contains(value, "${") || !setting.Sensitive(m.Key, value) {
				continue
			}
			name := config.VariableFor("MCP", server.Key, m.Key)
			vars[name], m.Value.Text = value, "${"+name+"}"
		}
	}
}

// tryServers connects to servers that were just added, and shows how that went.
func (e *env) tryServers(cmd *cobra.Command, servers []json5.Member) error {
	client, done, err := e.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer done()
	if _, err := config.ReloadMethod.Call(cmd.Context(), client, rpc.None{}); err != nil {
		return err
	}
	var added mcp.Report
	for _, server := range servers {
		r, err := mcp.StatusMethod.Call(cmd.Context(), client, mcp.Query{Name: server.Key, Wait: true})
		if err != nil {
			return err
		}
		added.Servers = append(added.Servers, r.Servers...)
	}
	err = show(e, added, showMCP)
	if slices.ContainsFunc(added.Servers, func(s mcp.Status) bool { return s.State == mcp.Failed }) {
		return errors.New("the config is saved, but a server does not start; correct it in chela.json, or take it out with `chela mcp remove`")
	}
	return err
}
