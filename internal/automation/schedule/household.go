package schedule

import (
	"errors"

	"github.com/chela-agent/chela/internal/safety/policy"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A Household knows people by name, and who has muted whom.
type Household interface {
	PersonPlace(db store.Reader, by turn.Authority, channel, name string) (turn.Authority, error)
	IsOther(by, to turn.Authority) bool
	CheckMuted(db store.Reader, by, to turn.Authority) error
}

// direct stores where a delivery that has just been given goes. A name is stored as its chat and
// its person, since it may come to mean someone else.
func (s *Scheduler) direct(db store.Reader, by Author, d *Delivery) error {
	var to turn.Authority
	var err error
	switch {
	case by.Role == turn.Owner && s.Recipient != nil:
		if to, _, err = s.Recipient(db, by.Authority, d.Channel, d.To); err != nil {
			return err
		}
		if asID, err := s.Places.Place(db, by.Agent(), d.Channel, d.To); err == nil && asID.Address == to.Address {
			return s.checkMuted(db, by.Authority, to)
		}
	case s.Household != nil && s.Roles[by.Role].MayUse(policy.TellTool):
		if to, err = s.Household.PersonPlace(db, by.Authority, d.Channel, d.To); err != nil {
			return err
		}
	default:
		return nil
	}
	d.Channel, d.To = to.Address.Channel+":"+to.Address.Account, to.Address.Chat
	if s.Household != nil && !to.Group {
		d.Person, d.Name = to.User(), s.NameOf(db, to.User())
	}
	return s.checkMuted(db, by.Authority, to)
}

func (s *Scheduler) checkMuted(db store.Reader, by, to turn.Authority) error {
	if s.Household == nil {
		return nil
	}
	return s.Household.CheckMuted(db, by, to)
}

// receiver is [Scheduler.place] for a text that is about to be sent. Its [turn.Notice] says why
// that chat does not get it.
func (s *Scheduler) receiver(db store.Reader, job *record) (turn.Authority, error) {
	to, err := s.place(db, job)
	switch d := job.Delivery; {
	case err != nil || !d.elsewhere():
		return to, err
	case d.Person != "" && (to.Role == "" || to.Group || to.User() != d.Person):
		return to, refuse("%s can no longer be reached there, so this was not passed on.", d.Name)
	}
	return to, s.checkMuted(db, job.By.Authority, to)
}

// sender returns the name with which a job's text is signed, or "" if its reader has made it.
func (s *Scheduler) sender(db store.Reader, job *record, to turn.Authority) string {
	if job.Delivery.Person == "" || to.User() != job.Delivery.Person || !s.Household.IsOther(job.By.Authority, to) {
		return ""
	}
	return s.NameOf(db, job.User)
}

// HandOver gives a person the jobs that a user has made or gets, when that user turns out to be them.
func (s *Scheduler) HandOver(tx *store.Tx, user, person string) error {
	all, err := recordsOf(jobs.List(tx.Reader, ""))
	for _, job := range all {
		if job.damaged() || job.User != user && job.Delivery.Person != user {
			continue
		}
		if job.Delivery.Person == user {
			job.Delivery.Person = person
		}
		if by := &job.By; job.User == user {
			job.User, by.Sender.Person = person, person
			if by.Admission.Sender.ID != "" {
				by.Admission.Sender.Person = person
			}
		}
		err = errors.Join(err, save(tx, &job))
	}
	return err
}
