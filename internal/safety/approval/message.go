package approval

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
)

// Question says in plain text what an approval would allow. Characters that could
// hide or reorder part of it are spelled out.
func Question(a store.Approval) string {
	var lines []string
	for _, need := range a.Needs {
		lines = append(lines, need.Action)
	}
	var text strings.Builder
	for _, r := range strings.Join(lines, "\n") {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}

func keepable(a store.Approval) bool {
	return !slices.ContainsFunc(a.Needs, func(n tool.Need) bool { return n.Grant == "" })
}

// message is the question as a chat gets it. user names who caused it, if that is
// not who reads it.
func message(a store.Approval, user string) chat.Reply {
	text := "May I do this?"
	if user != "" {
		text = fmt.Sprintf("May I do this for %s?", markdown.Literal(user))
	}
	if slices.ContainsFunc(a.Needs, func(n tool.Need) bool { return n.AfterUntrusted }) {
		text += " I ask because this conversation has read text from outside."
	}
	buttons := []chat.Button{{Label: "Allow", Command: "/approve " + a.ID}, {Label: "Deny", Command: "/deny " + a.ID}}
	if keepable(a) {
		buttons = slices.Insert(buttons, 1, chat.Button{Label: "Always", Command: "/approve " + a.ID + " always"})
	}
	var commands []string
	for _, b := range buttons {
		commands = append(commands, markdown.Literal(b.Command))
	}
	return chat.Reply{Text: text + "\n" + markdown.Block(Question(a)) + "\n" + strings.Join(commands, ", "), Buttons: buttons}
}
