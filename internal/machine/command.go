package machine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// question asks an owner about a request. All that the node has said of itself is shown as code.
func question(p Pending) chat.Reply {
	opening := "A machine asks to be paired as the node %s (%s). Approve it only if it is yours and shows the code %s. It offers to:"
	if p.More {
		opening = "The node %s (%s) now offers more than you have approved (code %s). It offers to:"
	}
	approve, reject := "/nodes approve "+p.Code, "/nodes reject "+p.Code
	return chat.Reply{
		Text: fmt.Sprintf(opening, markdown.Literal(p.Name), markdown.Literal(cmp.Or(p.Platform, "unknown system")+", from "+p.RemoteIP), p.Code) +
			"\n" + markdown.Block(strings.Join(p.Lines(), "\n")) + fmt.Sprintf("\n`%s` or `%s`", approve, reject),
		Buttons: []chat.Button{{Label: "Approve", Command: approve}, {Label: "Reject", Command: reject}},
		Asks:    topic(p.Code),
	}
}

// topic is the [chat.Reply.Asks] of a request's question.
func topic(code string) string { return "node " + code }

// answered takes the place of a question.
func answered(d Decision, o Offer) string {
	return fmt.Sprintf("The node %s (code %s) was %s. It offered to:\n%s", markdown.Literal(d.Node.Name), d.Code, d.Decision, markdown.Block(strings.Join(o.Lines(), "\n")))
}

func (r *Registry) command(tx *store.Tx, call feature.Call) (string, error) {
	verb, rest, _ := strings.Cut(strings.TrimSpace(call.Args), " ")
	switch verb = strings.ToLower(verb); verb {
	case "", "list":
		return r.summary()
	case "approve", "reject":
		d, err := r.Decide(tx, call.User(), rest, verb == "approve")
		return fmt.Sprintf("The request of %s is %s.", markdown.Literal(d.Node.Name), d.Decision), err
	case "remove":
		p, err := r.Remove(tx, call.User(), rest)
		return markdown.Literal(p.Name) + " is locked out.", err
	}
	return "", turn.Notice("Send `/nodes`, `/nodes approve CODE`, `/nodes reject CODE` or `/nodes remove NAME`.")
}

func (r *Registry) summary() (string, error) {
	list, err := r.pairings()
	var parts []string
	for _, n := range list.Paired {
		parts = append(parts, fmt.Sprintf("%s is %s, and can:\n%s", markdown.Literal(n.Name), n.State(), markdown.Block(strings.Join(n.Lines(), "\n"))))
	}
	for _, p := range list.Pending {
		parts = append(parts, question(p).Text)
	}
	return cmp.Or(strings.Join(parts, "\n\n"), string(ErrNone)), err
}

// State says in words whether the node is connected.
func (n Node) State() string {
	if n.Connected {
		return "connected"
	}
	return "not connected"
}
