package config

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/lazy"
)

// PastedServers returns the MCP servers of a text with an mcpServers block, as other apps and
// the servers' own pages write one. source names the text in an error.
func PastedServers(source, text string) ([]json5.Member, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, `"`) {
		// The block was pasted without its outer braces.
		text = "{" + text + "\n}"
	}
	root, err := json5.Parse(source, text)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"mcpServers", "servers"} {
		if block := root.Get(key); block != nil && len(block.Members) > 0 {
			return block.Members, nil
		}
	}
	return nil, nil
}

// NewServer returns the change that adds an MCP server.
func (c *Config) NewServer(server json5.Member) (Change, error) {
	if _, taken := c.AllMCPServers()[server.Key]; taken {
		return Change{}, fmt.Errorf("there is already an MCP server %q; remove it first, or choose another name", server.Key)
	}
	return Change{Path: []string{"mcp", "servers", server.Key}, Literal: json5.Format(server.Value, "      ")}, nil
}

var notInVariable = lazy.Regexp(`[^A-Z0-9]+`)

// VariableFor spells words as the name of a variable.
func VariableFor(words ...string) string {
	return notInVariable().ReplaceAllString(strings.ToUpper(strings.Join(words, "_")), "_")
}
