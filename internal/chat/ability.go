package chat

// A Selective is a [Channel] whose abilities are known only at run time, such as a plugin's. It
// has the methods of all that it might do.
type Selective interface {
	// Can reports whether it really has an ability, which is given as a nil pointer to the
	// interface, such as (*Editor)(nil).
	Can(ability any) bool
}

// As returns a channel as one of the optional interfaces, such as [Editor], if it has that ability.
// Use it in place of a type assertion, which a [Selective] would always pass.
func As[T any](channel Channel) (ability T, has bool) {
	if s, selective := channel.(Selective); selective && !s.Can((*T)(nil)) {
		return ability, false
	}
	ability, has = channel.(T)
	return ability, has
}
