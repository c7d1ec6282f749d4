package dashboard

import (
	"cmp"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/route"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// errNoAddress answers a chat, which is most likely on a phone that a link to loopback would not serve.
const errNoAddress = turn.Notice("The dashboard has no address that a phone can open. Ask me to set one up, or run `chela dashboard` on the machine that I run on. " +
	"You can change settings here in the chat without it.")

// command sends a link that signs a browser in as the person of the chat, or from the terminal as
// the host. The code is in the link's fragment, which no preview sends.
func (l linker) command(tx *store.Tx, call feature.Call) (string, error) {
	inside, err := l.Routes.InHousehold(tx.Reader, call.Authority)
	switch {
	case call.InGroup() || call.Admission.SignedIn():
		return "", turn.Notice("Ask me for that in a direct chat. Whoever opens the link is signed in as you.")
	case !inside || !call.HasChat() && call.Role != turn.Owner:
		return "", cmp.Or[error](err, route.ErrOutsider)
	case !l.env.Serving:
		return "", errNotServing
	case l.Public == "" && call.HasChat() && call.Role != turn.Owner:
		return "", turn.Notice("The dashboard has no address that a phone can open. An owner can ask me to set one up.")
	case l.Public == "" && call.HasChat():
		return "", errNoAddress
	}
	var person store.TokenPerson
	as := "an owner"
	if call.HasChat() {
		person, as = store.TokenPerson{User: call.User(), Sender: call.Sender, Chat: call.Address}, "you"
		person.Chat.Thread = ""
	}
	code, _, err := addCode(tx, person)
	if err != nil {
		return "", err
	}
	text := "This link signs one browser in as " + as + ", within five minutes. Do not pass it on.\n<" + cmp.Or(l.Public, l.Local) + codeMark + code + ">"
	if err := tx.Audit(store.AuditRecord{Kind: "dashboard.link", Who: call.User(), What: "a link that signs a browser in"}); err != nil || !call.Delivers() {
		return text, err
	}
	// A command's reply is kept for the list of activity, which must not hold the code.
	return "", tx.QueueDelivery(call.Run(), call.Address, chat.Reply{Text: text})
}

var codeInLink = lazy.Regexp(codeMark + `[a-z2-7]{26}`)

// maskLinks keeps a link's code from the model, when someone replies to it or sends it back.
func maskLinks(m chat.Message, req *turn.Request) (taken bool, err error) {
	req.Text = codeInLink().ReplaceAllLiteralString(req.Text, codeMark+secret.Mask)
	if m.Quote != nil {
		m.Quote.Text = codeInLink().ReplaceAllLiteralString(m.Quote.Text, codeMark+secret.Mask)
	}
	return false, nil
}
