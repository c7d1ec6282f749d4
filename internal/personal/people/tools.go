package people

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

type zoneArgs struct {
	Place string `json:"place" jsonschema:"a zone such as Europe/Berlin, or the city that they name"`
}

type profileArgs struct {
	Name     string `json:"name,omitzero" jsonschema:"what the user wants to be called"`
	Language string `json:"language,omitzero" jsonschema:"the language that they want replies in, or auto"`
}

type householdArgs struct {
	Action string `json:"action" jsonschema:"list, nickname, mute or unmute; for an owner also invite, rename, role or remove"`
	Person string `json:"person,omitzero" jsonschema:"who it is about; mute and unmute also take everyone"`
	Name   string `json:"name,omitzero" jsonschema:"the new name, or for nickname what the user calls them, such as my partner"`
	Role   string `json:"role,omitzero" jsonschema:"member by default, owner or viewer"`
}

func (s *service) tools() []*tool.Tool {
	zone := tool.New("set_timezone", "Set the user's time zone, when they say where they live or are staying. Their reminders follow it.", s.runZone)
	zone.Example = llm.Example{Request: "I live in Lisbon", Args: `{"place": "Lisbon"}`}
	zone.Synonyms = map[string]string{"timezone": "place", "zone": "place", "tz": "place", "city": "place", "location": "place"}
	zone.Needs = tool.Typed(func(_ context.Context, _ *turn.Turn, args zoneArgs) ([]tool.Need, error) {
		return ownChange("set your time zone to that of " + args.Place), nil
	})

	profile := tool.New("set_profile", "Set the user's own name or language.", s.runProfile)
	profile.Example = llm.Example{Request: "Always write to me in Spanish", Args: `{"language": "Spanish"}`}
	profile.Needs = tool.Typed(func(_ context.Context, _ *turn.Turn, args profileArgs) ([]tool.Need, error) {
		return ownChange(fmt.Sprintf("set your name to %q and your language to %q (an empty one stays as it is)", args.Name, args.Language)), nil
	})

	household := tool.New("household", "List the people here, keep what the user calls one of them, or mute one. An owner can invite a new person, and rename or remove one.", s.runHousehold)
	household.Example = llm.Example{Request: "Invite my mother", Args: `{"action": "invite", "person": "Mum"}`}
	household.Schema.Properties["action"].Enum = []any{"list", "nickname", "mute", "unmute", "invite", "rename", "role", "remove"}
	household.Needs = tool.Typed(s.householdNeeds)

	all := []*tool.Tool{zone, profile, household}
	for _, t := range all {
		t.Class, t.OnDemand, t.Closed, t.Stores = tool.Instructs, true, true, true
	}
	return all
}

func ownChange(action string) []tool.Need {
	need := tool.RiskyInPrivate(action)
	need.Own = true
	return []tool.Need{need}
}

// commit runs a change that a person's own message has asked for.
func (s *service) commit(t *turn.Turn, f func(*store.Tx) (string, error)) (text string, err error) {
	if t.Origin != turn.FromUser {
		return "", errors.New("only a person's own message can change that, and no job, hook or subagent")
	}
	err = s.env.DB.Advance(t.Claim, func(tx *store.Tx) error {
		text, err = f(tx)
		return err
	})
	if err != nil {
		return "", err
	}
	return text, nil
}

func (s *service) runZone(_ context.Context, t *turn.Turn, args zoneArgs) (string, error) {
	place, err := findZone(args.Place)
	if err != nil {
		return "", err
	}
	return s.commit(t, func(tx *store.Tx) (string, error) { return s.setZone(tx, &t.Authority, place) })
}

func (s *service) runProfile(_ context.Context, t *turn.Turn, args profileArgs) (string, error) {
	if args.Name+args.Language == "" {
		return "", errors.New("give a name or a language")
	}
	return s.commit(t, func(tx *store.Tx) (text string, err error) {
		if args.Language != "" {
			text, err = s.setLanguage(tx, t.User(), args.Language)
		}
		if args.Name == "" || err != nil {
			return text, err
		}
		name, err := s.rename(tx, &t.Authority, t.User(), args.Name)
		return chat.Join(" ", "You are now called "+name+".", text), err
	})
}

func (a householdArgs) role() turn.Role {
	return cmp.Or(turn.Role(strings.ToLower(a.Role)), turn.Member)
}

// householdNeeds always asks before someone is let in or shut out, or gets another role.
func (s *service) householdNeeds(_ context.Context, t *turn.Turn, args householdArgs) ([]tool.Need, error) {
	db, by := s.env.DB.Reader, &t.Authority
	switch args.Action {
	case "list":
		return nil, nil
	case "nickname":
		return ownChange(fmt.Sprintf("take %q to mean %s when you say it", args.Name, args.Person)), nil
	case "mute", "unmute":
		return ownChange(args.Action + " " + args.Person), nil
	case "rename":
		who, err := s.governed(db, by, args.Person)
		return []tool.Need{tool.Risky(fmt.Sprintf("call %s (%s) %q from now on", who.Called(), who.User, args.Name))}, err
	case "invite":
		name, err := s.checkInvitation(db, by, cmp.Or(args.Person, args.Name), args.role())
		if err == nil && !t.Delivers() {
			err = fmt.Errorf("the code must not pass through you; tell the user to send: /invite %s %s", name, args.role())
		}
		return []tool.Need{{Action: fmt.Sprintf("make an invitation that lets %s in, as %s", name, args.role())}}, err
	}
	who, _, err := s.pairingsOf(db, by, args.Person)
	if args.Action == "remove" {
		return []tool.Need{{Action: fmt.Sprintf("shut %s (%s) out", who.Called(), who.User)}}, err
	}
	return []tool.Need{{Action: fmt.Sprintf("give %s (%s) the role %s", who.Called(), who.User, args.role())}}, cmp.Or(err, s.Roles.Check(args.role()))
}

func (s *service) runHousehold(ctx context.Context, t *turn.Turn, args householdArgs) (string, error) {
	by := &t.Authority
	switch args.Action {
	case "list":
		return s.list(s.env.DB.Reader, by)
	case "invite":
		if _, err := s.invite(ctx, t, cmp.Or(args.Person, args.Name), args.role(), true); err != nil {
			return "", err
		}
		return "The user has the invitation in a message of its own, which they forward to that person. You cannot see its code.", nil
	}
	return s.commit(t, func(tx *store.Tx) (string, error) {
		switch args.Action {
		case "nickname":
			return s.nickname(tx, by, args.Person, args.Name)
		case "rename":
			return s.renameOther(tx, by, args.Person, args.Name)
		case "role":
			return s.setRole(tx, by, args.Person, args.role())
		case "remove":
			return s.remove(tx, by, args.Person)
		}
		return s.mute(tx, by, args.Person, args.Action == "mute")
	})
}
