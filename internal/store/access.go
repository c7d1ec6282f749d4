package store

import "github.com/chela-agent/chela/internal/turn"

// AccessChanged has who has just taken somebody's access away, or changed their role.
var AccessChanged = Hook[string]{"access changed"}

// ReviewAccess ends the work that a change of access in this transaction leaves without standing.
func (tx *Tx) ReviewAccess(who string) error { return AccessChanged.run(tx, who) }

// A BackgroundCommand is a command that has outlived its call.
type BackgroundCommand struct {
	ID string
	// Event is a request on the authority of the turn that started it.
	Event turn.Request
}

// BackgroundCommands lists those that run on any node.
func (r Reader) BackgroundCommands() ([]BackgroundCommand, error) {
	// A damaged row gives a command on nobody's authority.
	return list(r, func(c *BackgroundCommand) []any { return []any{&c.ID, orDamaged{&c.Event, new(bool)}} }, `SELECT id, request FROM background_jobs`)
}

// CommandStopped has the id of a background command that must end now.
var CommandStopped = Topic[string]{"command stopped"}

// StopCommand ends a background command, on whichever node, without a word to its session.
func (tx *Tx) StopCommand(id string) error {
	CommandStopped.Announce(tx, id)
	return tx.EndBackground(id, nil)
}

// SetSessionUser says whose a session is.
func (tx *Tx) SetSessionUser(key turn.SessionKey, user string) error {
	return tx.exec(`UPDATE sessions SET user_id = ? WHERE key = ? AND user_id <> ?`, user, key, user)
}
