package tool

// A Class says what a call can do. The gate decides by it, and by whether outside text may be
// behind the call.
type Class int

// The classes. The first two run unasked, the next two ask after outside text, and the last
// always asks.
const (
	// Reads changes nothing.
	Reads Class = iota + 1
	// Undoable stays at home, and can be taken back.
	Undoable
	// Instructs lasts as an instruction to later turns.
	Instructs
	// Outbound carries data out, or cannot be undone. So does a tool that states no class.
	Outbound
	// Speaks speaks for the person, or widens what Chela may do.
	Speaks
)

// Need returns what a call of this class needs allowed, and false if that is nothing. action
// completes "May I …", and grant is the key under which the answer can be kept for good.
func (c Class) Need(action, grant string) (Need, bool) {
	return Need{Action: action, Grant: grant, AfterUntrusted: c != Speaks}, c != Reads && c != Undoable
}

// ClassOfOthers returns the class of a tool that runs outside Chela's control, of which it is
// known at most that it only reads.
func ClassOfOthers(readOnly bool) Class {
	if readOnly {
		return Reads
	}
	return Outbound
}

// String returns the class's name, which is empty if none is stated.
func (c Class) String() string {
	return [...]string{"", "reads", "undoable", "instructs", "outbound", "speaks"}[c]
}
