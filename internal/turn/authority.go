package turn

import (
	"cmp"

	"github.com/chela-agent/chela/internal/chat"
)

// An Authority is on whose behalf work is done, and where: a session, a sender with a
// role, and a chat. Delegated and scheduled work starts from a copy of one, and so can do
// no more than the turn that set it up. It also names a place where Chela can speak first.
type Authority struct {
	Session SessionKey  `json:"session"`
	Sender  chat.Sender `json:"sender,omitzero"`
	Role    Role        `json:"role"`
	// Address is where the message came from. If it names a chat, the reply is
	// delivered there; otherwise the caller collects it.
	Address chat.Address `json:"address,omitzero"`
	// Group says that other people read what is said.
	Group bool `json:"group,omitzero"`
	// Guest says that the session is another person's. Group is then set too, since that
	// person reads what is said, although the chat is no group.
	Guest bool `json:"guest,omitzero"`
	// Space is the server or team that the chat is in.
	Space string `json:"space,omitzero"`
	// Project is a folder of the host in which an owner has asked for the work, without links.
	Project string `json:"project,omitzero"`
	// Only, unless it is nil, names the only tools that the work may have.
	Only []string `json:"only,omitzero"`
	// Job names the schedule or other standing work that the turn is charged to.
	Job string `json:"job,omitzero"`
	// Admission is how the person behind the work was let in. The work ends when it does.
	Admission Admission `json:"admission,omitzero"`
}

// An Admission is what let a person in: a chat account, an issued token or a paired device.
// It is zero for the host's own tokens, and for a program that embeds Chela.
type Admission struct {
	// Sender wrote in Chat, which Group says is a group's.
	Sender chat.Sender  `json:"sender,omitzero"`
	Chat   chat.Address `json:"chat,omitzero"`
	Group  bool         `json:"group,omitzero"`
	// Token and Device are ids.
	Token  string `json:"token,omitzero"`
	Device string `json:"device,omitzero"`
	// Session is that of Chat, for someone who is [Admission.SignedIn].
	Session SessionKey `json:"session,omitzero"`
}

// SignedIn reports whether the person is in a browser that a link from their direct chat has let in.
func (a Admission) SignedIn() bool { return a.Token != "" && a.Sender.ID != "" }

// InOwnChat returns the authority that someone who is signed in has in their direct chat. Any
// other is returned as it is.
func (a *Authority) InOwnChat() Authority {
	there, from := *a, a.Admission
	if from.SignedIn() && !a.HasChat() {
		there.Session, there.Sender, there.Address = from.Session.Of(a.Agent()), from.Sender, from.Chat
		there.Admission = Admission{Sender: from.Sender, Chat: from.Chat}
	}
	return there
}

// HasOwnChat reports whether the sender is in a chat, or has signed in from one.
func (a *Authority) HasOwnChat() bool { return a.HasChat() || a.Admission.SignedIn() }

// Author identifies who set the work up. That is not [Authority.User] for a job that runs in
// the chat which gets its result.
func (a *Authority) Author() string {
	if by := a.Admission; by.Sender.ID != "" {
		return cmp.Or(by.Sender.Person, by.Chat.Channel+":"+by.Sender.ID)
	}
	return a.User()
}

// Agent returns the id of the agent that holds the session.
func (a *Authority) Agent() string { return a.Session.Agent() }

// User identifies the sender across channels. All chats that a person has linked have the same one.
func (a *Authority) User() string { return cmp.Or(a.Sender.Person, a.Address.Channel+":"+a.Sender.ID) }

// HasChat reports whether there is a chat to send to.
func (a *Authority) HasChat() bool { return a.Address.Chat != "" }

// HostAuthority returns the authority of whoever holds one of the host's own tokens.
func HostAuthority(session SessionKey) Authority {
	return Authority{Session: session, Role: Owner, Sender: chat.Sender{ID: HostSender}, Address: chat.Address{Channel: APIChannel}}
}

// APIChannel is the channel of requests that come over HTTP or from the CLI.
const APIChannel = "api"

// ProgramChannel is the channel of those whom a program that embeds Chela speaks for.
const ProgramChannel = "program"

// HostSender is the sender who holds one of the host's own tokens.
const HostSender = "owner"

// HostUser is the [HostSender] as a session's user.
const HostUser = APIChannel + ":" + HostSender

// WebhookSender is the sender of webhooks that do not run as an owner. No token can have the name.
const WebhookSender = "@webhook"

// A Role names a set of rights.
type Role string

// The built-in roles.
const (
	Owner  Role = "owner"
	Member Role = "member"
	Viewer Role = "viewer"
	// Webhook is the role of webhooks, unless the config names another.
	Webhook Role = "webhook"
)

// AnswersForItself reports whether the sender is no owner, and has a direct chat in which to
// answer questions about their own work.
func (a *Authority) AnswersForItself() bool {
	return a.Role != Owner && a.HasOwnChat() && !a.InGroup()
}

// InGroup reports whether the work has a group's notes and files, and none of the sender's own.
func (a *Authority) InGroup() bool { return a.Group || a.Session.IsGroup() }
