package tool

// A Need is a permission that only the owner can give.
type Need struct {
	// Action completes "May I …" in plain text, and shows all that is being allowed.
	Action string
	// Grant is the key under which the permission can be kept. A need whose grant is
	// kept is met without asking. Empty means that it cannot be kept.
	Grant string
	// Lasting makes a plain "yes" keep the grant for the rest of the conversation.
	Lasting bool
	// AfterUntrusted limits the need to conversations that have read untrusted content.
	AfterUntrusted bool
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
