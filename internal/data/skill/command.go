package skill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (s *Skills) command() feature.Command {
	return feature.Command{Name: "skill", Description: "list the skills, or run one: /skill NAME input", Run: func(tx *store.Tx, call feature.Call) (string, error) {
		if call.Args == "" {
			skills := slices.DeleteFunc(s.Usable(call.Request), func(k Status) bool { return !k.UserInvocable })
			return cmp.Or(strings.TrimSpace(Catalog(skills, 100)), "There are no skills."), nil
		}
		name := strings.FieldsFunc(call.Args, unicode.IsSpace)[0]
		call.Args = strings.TrimSpace(call.Args[len(name):])
		return s.run(tx, call, name)
	}}
}

// ownCommand returns the command that a skill has under its own name, if any.
func (s *Skills) ownCommand(req *turn.Request, name string) *feature.Command {
	if _, ok := Named(s.visible(req), name); !ok {
		return nil
	}
	return &feature.Command{Name: name, Run: func(tx *store.Tx, call feature.Call) (string, error) { return s.run(tx, call, name) }}
}

func (s *Skills) run(tx *store.Tx, call feature.Call, name string) (string, error) {
	k, err := s.Find(call.Request, name)
	switch {
	case err != nil:
		return "", err
	case !k.UserInvocable:
		return "", turn.Notice(fmt.Sprintf("The skill %s has no command. Ask for what you need in words.", k.Name))
	case k.Tool != "":
		args, err := codec.Marshal(struct {
			Command     string `json:"command"`
			CommandName string `json:"commandName"`
			SkillName   string `json:"skillName"`
		}{call.Args, CommandName(k.Name), k.Name})
		if err != nil {
			return "", err
		}
		return "", call.Ask(tx, call.Text, turn.Invoke{Call: llm.Call{Name: k.Tool, Args: string(args)}})
	}
	text, err := s.Instructions(call.Request, k)
	if err != nil {
		return "", turn.Notice(fmt.Sprintf("The skill %s cannot be used: %v", k.Name, err))
	}
	return "", call.Ask(tx, strings.TrimSpace(fmt.Sprintf("Follow this skill now.\n<skill name=%q>\n%s\n</skill>\n%s", k.Name, s.redact(text), call.Args)), nil)
}
