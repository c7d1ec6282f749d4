package config

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/base/json5"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/setting"
)

// A secret that is written out in chela.json must not reach the database with the edit that
// replaces it. The edit names a variable in its place, which is set when the edit is made.

const asidePrefix = "${EARLIER_"

func asideName(value string) string {
	return fmt.Sprintf("EARLIER_%.4X_SECRET", sha256.Sum256([]byte(value)))
}

func eachScalar(n *json5.Node, f func(*json5.Node)) {
	if n.Kind == json5.String || n.Kind == json5.Number {
		f(n)
	}
	for _, item := range n.Items {
		eachScalar(item, f)
	}
	for _, m := range n.Members {
		eachScalar(m.Value, f)
	}
}

// storableText returns chela.json with a variable in the place of each secret.
func (c *Config) storableText() (string, error) {
	text, err := c.ownText()
	if err != nil {
		return "", err
	}
	root, err := json5.Parse(FileName, text)
	if err != nil {
		return "", err
	}
	hidden := map[*json5.Node]bool{}
	eachWrittenSecret(root, reflect.TypeFor[Config](), "", func(path string, n *json5.Node) { hidden[n] = isSecretValue(path, n.Text) })
	for _, account := range c.Connections {
		eachScalar(root, func(n *json5.Node) { hidden[n] = hidden[n] || n.Text == account.Secrets()["url"] })
	}
	var out strings.Builder
	done := 0
	eachScalar(root, func(n *json5.Node) {
		if n.Text != "" && !strings.Contains(n.Text, "${") && (hidden[n] || len(secret.Keys(n.Text)) > 0) {
			out.WriteString(text[done:n.Start] + json5.Quote("${"+asideName(n.Text)+"}"))
			done = n.End
		}
	})
	return out.String() + text[done:], nil
}

// isSecretValue judges a value at a path that may hold a secret. Most of what an MCP server is given is none.
func isSecretValue(path, value string) bool {
	return !strings.HasPrefix(path, "mcp") || setting.Sensitive(path[strings.LastIndexByte(path, '.')+1:], value)
}

// isWorthMoving reports whether a masked value belongs in .env. Most variables of an env block do not.
func isWorthMoving(path string, n *json5.Node) bool {
	if strings.Contains("."+path, ".env.") {
		return setting.Sensitive(path[strings.LastIndexByte(path, '.')+1:], n.Text)
	}
	return n.Kind == json5.String && isSecretValue(path, n.Text)
}

// setAside returns the secrets of a chela.json that the edits name by a variable.
func (e Edits) setAside(text string) setting.Vars {
	vars := setting.Vars{}
	if root := nodeAt(text, nil); root != nil {
		eachScalar(root, func(n *json5.Node) {
			name := asideName(n.Text)
			if slices.ContainsFunc(e, func(r Replacement) bool { return strings.Contains(r.Before+r.After, name) }) {
				vars[name] = n.Text
			}
		})
	}
	return vars
}

// sameValue compares two literals without their layout, and a secret with the variable that stands for it.
func sameValue(a, b string) bool {
	canonical := func(literal string) string {
		root := nodeAt(literal, nil)
		if literal == "" || root == nil {
			return literal
		}
		eachScalar(root, func(n *json5.Node) {
			if !strings.HasPrefix(n.Text, asidePrefix) {
				n.Kind, n.Text = json5.String, "${"+asideName(n.Text)+"}"
			}
		})
		return json5.Format(root, "")
	}
	return canonical(a) == canonical(b)
}
