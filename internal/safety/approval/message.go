package approval

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
)

// Question says in plain text what an approval would allow, and why it is asked.
func Question(a store.Approval) string {
	if a.Outside == "" {
		return actions(a)
	}
	return actions(a) + "\n" + warning(spelledOut(a.Outside))
}

func warning(outside string) string {
	return fmt.Sprintf("I have read text from outside, which may be behind this: %s.", outside)
}

func actions(a store.Approval) string {
	var lines []string
	for _, need := range a.Needs {
		lines = append(lines, need.Action)
	}
	return spelledOut(strings.Join(lines, "\n"))
}

// spelledOut writes out the characters that could hide or reorder part of a text.
func spelledOut(given string) string {
	var text strings.Builder
	for _, r := range given {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			text.WriteRune(r)
		} else {
			fmt.Fprintf(&text, `\u%04x`, r)
		}
	}
	return text.String()
}

func keepable(a store.Approval) bool {
	return !slices.ContainsFunc(a.Needs, func(n tool.Need) bool { return n.Grant == "" || n.Personal })
}

// An answered question must fit one message on every service.
const maxAnsweredBytes, maxReasonBytes = 1400, 200

// opening names the user who caused a question, if that is not who reads it.
func opening(user string) string {
	if user == "" {
		return "May I do this?"
	}
	return fmt.Sprintf("May I do this for %s?", markdown.Literal(user))
}

// Outcome says how an approval has ended. quote marks the reason, which a person may have written.
func Outcome(a store.Approval, quote func(string) string) string {
	switch a.Verdict {
	case store.Allowed:
		return "Allowed."
	case store.AllowedAlways:
		return "Allowed from now on."
	}
	return "Denied: " + quote(textfile.Excerpt(a.Reason, maxReasonBytes))
}

// answered takes the place of [message] once there is an answer.
func answered(a store.Approval, user string) string {
	question := actions(a)
	if len(question) > maxAnsweredBytes {
		question = textfile.Head(question, maxAnsweredBytes) + "…"
	}
	return opening(user) + "\n" + markdown.Block(question) + "\n" + Outcome(a, markdown.Literal)
}

// followUp gives the answer to a chat in which the question cannot be changed.
func followUp(a store.Approval) string {
	return fmt.Sprintf("The approval %s is answered. %s", markdown.Literal(a.ID), Outcome(a, markdown.Literal))
}

// message is the question as a chat gets it.
func message(a store.Approval, user string) chat.Reply {
	text := opening(user)
	if a.Outside != "" {
		text += " " + warning(markdown.Literal(spelledOut(a.Outside)))
	}
	buttons := []chat.Button{{Label: "Allow", Command: "/approve " + a.ID}, {Label: "Deny", Command: "/deny " + a.ID}}
	if keepable(a) {
		buttons = slices.Insert(buttons, 1, chat.Button{Label: "Always", Command: "/approve " + a.ID + " always"})
	}
	var commands []string
	for _, b := range buttons {
		commands = append(commands, markdown.Literal(b.Command))
	}
	return chat.Reply{Text: text + "\n" + markdown.Block(actions(a)) + "\n" + strings.Join(commands, ", "), Buttons: buttons}
}
