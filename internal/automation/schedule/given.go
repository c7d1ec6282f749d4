package schedule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// understand returns a new job's spec, or a patch of old, in the form in which it is stored.
// It refuses one of which any part would be without effect.
func (s *Scheduler) understand(db store.Reader, by Author, given Spec, old *record) (Spec, error) {
	kind := given.Payload.kind()
	if old != nil {
		kind = cmp.Or(given.Payload.Kind, old.Payload.Kind)
		if key := given.SessionKey; key != "" && turn.ParseSessionKey(string(key), old.By.Agent()) != old.By.Session {
			return given, refuse("A job's sessionKey cannot be changed. Remove the job and add it again, or set delivery.to.")
		}
	}
	if err := given.liftDelivery(); err != nil {
		return given, err
	}
	if err := cmp.Or(given.Schedule.checkUsed(), given.Payload.checkUsed(kind)); err != nil {
		return given, err
	}
	if kind != Workflow {
		given.Payload.Input = nil
	}
	d := &given.Delivery
	d.Person, d.Name = "", ""
	switch {
	case d.To == "", d.Mode == toWebhook, strings.Contains(d.To, "://"):
		return given, nil
	case old != nil && d.To == old.Delivery.To && d.Channel == old.Delivery.Channel:
		// A job whose chat has gone can still be changed.
		d.Person, d.Name = old.Delivery.Person, old.Delivery.Name
		return given, nil
	}
	err := s.direct(db, by, d)
	return given, err
}

// liftDelivery moves what a payload says about delivery to where it belongs.
func (s *Spec) liftDelivery() error {
	p, d := &s.Payload, &s.Delivery
	var mode string
	if p.Deliver != nil {
		mode = map[bool]string{true: "announce", false: "none"}[*p.Deliver]
	}
	for _, field := range []struct {
		names, from string
		into        *string
	}{
		{"payload.to and delivery.to", p.To, &d.To},
		{"payload.channel and delivery.channel", p.Channel, &d.Channel},
		{"payload.deliver and delivery.mode", mode, &d.Mode},
	} {
		if differ(field.from, *field.into) {
			return refuse("%s disagree. Give only the second.", field.names)
		}
		*field.into = cmp.Or(*field.into, field.from)
	}
	d.BestEffort = d.BestEffort || p.BestEffortDeliver
	p.To, p.Channel, p.Deliver, p.BestEffortDeliver = "", "", nil, false
	return nil
}

// differ reports whether two values are both given, and are not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }

// checkUsed refuses a schedule that says when in more than one way.
func (w When) checkUsed() error {
	var kinds []string
	if w.At != "" {
		kinds = append(kinds, at)
	}
	if w.EveryMs != 0 || w.AnchorMs != 0 {
		kinds = append(kinds, every)
	}
	if w.Expr != "" {
		kinds = append(kinds, cronKind)
	}
	if len(kinds) > 1 {
		return refuse("A schedule takes only one of at, everyMs and expr. To repeat from a first time on, give everyMs with anchorMs.")
	}
	if len(kinds) == 1 && w.Kind != kinds[0] && slices.Contains([]string{at, every, cronKind}, w.Kind) {
		field := map[string]string{at: "at", every: "everyMs", cronKind: "expr"}[kinds[0]]
		return refuse("schedule.kind is %q, but schedule.%s is for the kind %q. Leave kind out, or correct one of them.", w.Kind, field, kinds[0])
	}
	return nil
}

// checkUsed refuses the fields that a payload of a kind has no use for.
func (p Payload) checkUsed(kind string) error {
	switch {
	case differ(strings.TrimSpace(p.Text), strings.TrimSpace(p.Message)):
		return refuse("A payload takes either text or message, not both.")
	case p.Command != "" && kind != Watch:
		return refuse("Only a job of the kind watch runs payload.command, and this one's is %s. Set payload.kind, or leave the command out.", kind)
	case (p.Workflow != "" || !isBlank(p.Input)) && kind != Workflow:
		return refuse("Only a job of the kind workflow takes payload.workflow and payload.input, and this one's is %s. Set payload.kind, or leave them out.", kind)
	case p.Text+p.Message != "" && kind == Workflow:
		return refuse("A workflow reads payload.input, and no text or message.")
	}
	return nil
}
