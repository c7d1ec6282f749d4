package tool

import (
	"context"
	"net/url"
	"strings"
)

// A Need is a permission that only a person can give.
type Need struct {
	// Action completes "May I …" in plain text, and shows all that is being allowed.
	Action string `json:"action"`
	// Grant is the key under which the permission can be kept. A need whose grant is
	// kept is met without asking. Empty means that it cannot be kept.
	Grant string `json:"grant,omitzero"`
	// Lasting makes a plain "yes" keep the grant for the rest of the conversation.
	Lasting bool `json:"lasting,omitzero"`
	// Once is a grant that a plain "yes" keeps until the tool spends it. It is for a [Blocked] run,
	// whose answer a later call must use.
	Once string `json:"once,omitzero"`
	// Scope says what exactly is allowed, to a tool that holds its run to that. See [Met].
	Scope string `json:"scope,omitzero"`
	// AfterUntrusted limits the need to conversations that have read untrusted content.
	AfterUntrusted bool `json:"afterUntrusted,omitzero"`
	// Within is a wider grant that meets the need too.
	Within string `json:"within,omitzero"`
	// Private says that Action shows the sender's own notes or files. Unless they are an owner,
	// the question is put to them or to nobody.
	Private bool `json:"-"`
	// Own says that the action is in the sender's own name, so that no other person may allow it or see it.
	Own bool `json:"-"`
	// Personal says that the question goes to the sender, and to nobody else.
	// The gate sets it.
	Personal bool `json:"personal,omitzero"`
	// Address is the URL that a fetch would open. The need is met if the model did not
	// compose it, or composed it of known words for a host that the conversation has been to.
	Address string `json:"address,omitzero"`
}

type metKey struct{}

// Meeting returns the context of a run whose needs have been met.
func Meeting(ctx context.Context, needs []Need) context.Context {
	return context.WithValue(ctx, metKey{}, needs)
}

// Met returns the needs on which a run was admitted. To work them out again could give others.
func Met(ctx context.Context) []Need {
	needs, _ := ctx.Value(metKey{}).([]Need)
	return needs
}

// Risky returns the need of an action that a web page could talk a model into:
// sending to another recipient, scheduling a task, or changing its instructions.
func Risky(action string) Need { return Need{Action: action, AfterUntrusted: true} }

// RiskyInPrivate is [Risky] for a change to the sender's own notes or files.
func RiskyInPrivate(action string) Need {
	return Need{Action: action, AfterUntrusted: true, Private: true}
}

// InOwnName returns the need of speaking for the sender, such as by a mail from their address.
// It always asks, and cannot be kept. alone says that they answer it themselves even as an owner.
func InOwnName(action string, alone bool) Need {
	return Need{Action: action, Private: true, Own: alone}
}

// Fetching returns the need of opening an address, which can carry data out.
func Fetching(address *url.URL) Need {
	return Need{
		Action: "open " + address.String() + " and other addresses on its host", Address: address.String(),
		Grant: HostGrant(strings.ToLower(address.Hostname())), Lasting: true, AfterUntrusted: true,
	}
}

// Blocked is the error of a run that was refused something midway. The gate holds
// the run's text, asks the owner and tells the model the answer. It never runs the
// call again.
type Blocked struct {
	Needs []Need
	// Err is how the run itself ended, and may be nil.
	Err error
}

func (*Blocked) Error() string { return "the call needed a permission that it did not have" }

// HostGrant is the grant that lets tools reach a host, given in lower case.
func HostGrant(host string) string { return "host:" + host }

// Grant is the grant that lets every call of a tool run.
func Grant(tool string) string { return "tool:" + tool }
