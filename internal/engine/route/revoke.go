package route

import (
	"context"
	"errors"
	"slices"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const errAccessChanged = turn.Notice("Your access has changed since you asked, so I have stopped working on that.")

// admissionOf returns how the person behind a request was let in. A job that was stored
// without that goes by its sender, where those are sure to be the same.
func admissionOf(req *turn.Request) turn.Admission {
	by := req.Admission
	host := req.User() == turn.HostUser
	switch {
	case req.Job != "" && host:
		// The owner's jobs outlast the device or the browser on which they were made.
		return turn.Admission{}
	case req.Job != "" && by.SignedIn():
		by.Token = ""
	case by != turn.Admission{} || req.Origin != turn.FromCron || req.Role == turn.Owner:
		return by
	case req.Address.Channel == turn.APIChannel && req.Sender.ID != turn.WebhookSender:
		by.Token = req.Sender.ID
	case !req.Group:
		by.Sender, by.Chat = req.Sender, req.Address
	}
	return by
}

// shutOut reports whether the person behind a request has lost the role that it runs with.
// Becoming an owner loses nothing.
func (r *Routes) shutOut(db store.Reader, req *turn.Request) (bool, error) {
	var role turn.Role
	var err error
	by := admissionOf(req)
	account := r.Account(by.Chat)
	if account != nil && by.Sender.Person != "" && !turn.Is[turn.Note](req) {
		if changed, err := changedPerson(db, account, by.Sender); changed || err != nil {
			return err == nil, err
		}
	}
	switch {
	case turn.Is[turn.Note](req):
		return false, nil
	case by.Device != "":
		device, err := db.Device(by.Device)
		if errors.Is(err, store.ErrNotFound) {
			return true, nil
		}
		return device.Revoked(), err
	case by.SignedIn():
		if role, err = db.CallerRole(by.Token); role != "" && account != nil {
			role, err = account.Role(db, by.Sender)
		}
	case by.Token != "":
		role, err = db.CallerRole(by.Token)
	case account == nil:
		// A channel that is off, perhaps for a moment, has turned nobody away.
		return false, nil
	case by.Group:
		role, err = account.GroupRole(db, chat.Message{Address: by.Chat, Sender: by.Sender, Space: req.Space, Group: true, Mentioned: true})
	default:
		role, err = account.Role(db, by.Sender)
	}
	return err == nil && role != req.Role && role != turn.Owner, err
}

// lapsed returns the open runs and the background commands of all who are shut out.
func (r *Routes) lapsed(db store.Reader) (runs []store.Work, commands []store.BackgroundCommand, err error) {
	stands := func(req *turn.Request) bool {
		out, checkErr := r.shutOut(db, req)
		err = errors.Join(err, checkErr)
		return !out
	}
	sessions, sessionsErr := db.BusySessions()
	for _, key := range sessions {
		// A session that cannot be read cannot run either, and each turn is checked as it starts.
		open, _ := db.OpenWork(key)
		runs = append(runs, slices.DeleteFunc(open, func(w store.Work) bool { return w.Stop || stands(&w.Request) })...)
	}
	commands, commandsErr := db.BackgroundCommands()
	commands = slices.DeleteFunc(commands, func(c store.BackgroundCommand) bool { return stands(&c.Event) })
	return runs, commands, errors.Join(err, sessionsErr, commandsErr)
}

// stopShutOut ends all work of those who are shut out, on every node. Their subagents and
// workflows are runs on the same admission, and a run's questions end with it.
func (r *Routes) stopShutOut(tx *store.Tx, who string) error {
	runs, commands, err := r.lapsed(tx.Reader)
	told := map[chat.Address]bool{}
	for _, w := range slices.Backward(runs) {
		req := &w.Request
		_, stopErr := tx.StopRun(req.Session, w.Claim.Run, who)
		err = errors.Join(err, stopErr, auditStop(tx, who, req, "a turn"))
		if req.Origin == turn.FromUser && req.Delivers() && !told[req.Address] {
			told[req.Address] = true
			err = errors.Join(err, tx.QueueDelivery("", req.Address, chat.Reply{Text: errAccessChanged.Explain()}))
		}
	}
	for _, c := range commands {
		err = errors.Join(err, tx.StopCommand(c.ID), auditStop(tx, who, &c.Event, "a background command"))
	}
	return err
}

func auditStop(tx *store.Tx, who string, req *turn.Request, what string) error {
	return tx.Audit(store.AuditRecord{Kind: "work.stopped", Who: who, Session: req.Session, What: what + " of " + req.Author(), Why: "their access has changed"})
}

// reviewConfig ends the work of those whom the config that has come into force leaves out.
func (r *Routes) reviewConfig() error {
	if !r.Serving {
		return nil
	}
	runs, commands, err := r.lapsed(r.db.Reader)
	if err != nil || len(runs)+len(commands) == 0 {
		return err
	}
	return r.db.Update(func(tx *store.Tx) error { return r.stopShutOut(tx, "config") })
}

// refuseShutOut is middleware for what was still on its way when its sender was shut out,
// such as a message in a broker's queue.
func (r *Routes) refuseShutOut(next turn.Handler) turn.Handler {
	return func(ctx context.Context, t *turn.Turn) (turn.Outcome, error) {
		out, err := r.shutOut(r.db.Reader, &t.Request)
		if err != nil {
			return turn.Outcome{}, err
		}
		// A turn that was told to stop must still give each of its calls a result.
		if out && ctx.Err() == nil {
			return turn.Outcome{}, errAccessChanged
		}
		return next(ctx, t)
	}
}
