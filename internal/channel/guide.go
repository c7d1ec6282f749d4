package channel

import "context"

// A Guide is a [chat.Channel] whose set-up takes more than its [Field]s, such as linking a phone.
type Guide interface {
	// Guide runs in `chela channels add`, before the account is checked. It skips what has been done before.
	Guide(ctx context.Context, s *Setup) error
}

// A UserFinder is a [chat.Channel] that knows whom someone means by what they type at set-up.
type UserFinder interface {
	// FindUser returns the id to save, or says why nobody could write under it.
	FindUser(ctx context.Context, written string) (id string, err error)
}

// A Setup is an account that is being added, and the terminal of whoever adds it.
type Setup struct {
	// Values are the keys that will be saved. Those in Secrets are kept in .env.
	Values  map[string]string
	Secrets []Field
	// Owner is who will be saved as the owner, and Owned says that the config has this account, with an owner, already.
	Owner string
	Owned bool

	Say    func(line string)
	ShowQR func(text string) error
	// Ask returns [io.EOF] if nobody is there to answer.
	Ask func(question string) (string, error)
}
