package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

func (s *skillShelves) command() command.Command {
	return command.Command{Name: "skill", Description: "list the skills, or run one: /skill NAME input", Run: func(tx *store.Tx, call command.Call) (string, error) {
		if call.Args == "" {
			skills := slices.DeleteFunc(s.usable(call.Request), func(k skill.Status) bool { return !k.UserInvocable })
			return cmp.Or(strings.TrimSpace(skill.Catalog(skills, 100)), "There are no skills."), nil
		}
		name := strings.FieldsFunc(call.Args, unicode.IsSpace)[0]
		call.Args = strings.TrimSpace(call.Args[len(name):])
		return s.run(tx, call, name)
	}}
}

// ownCommand returns the command that a skill has under its own name, if any.
func (s *skillShelves) ownCommand(req *turn.Request, name string) func(*store.Tx, command.Call) (string, error) {
	if _, ok := skill.Named(s.visible(req), name); !ok {
		return nil
	}
	return func(tx *store.Tx, call command.Call) (string, error) { return s.run(tx, call, name) }
}

func (s *skillShelves) run(tx *store.Tx, call command.Call, name string) (string, error) {
	k, err := s.find(call.Request, name)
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
		}{call.Args, skill.CommandName(k.Name), k.Name})
		if err != nil {
			return "", err
		}
		return "", call.Ask(tx, call.Text, turn.Invoke{Call: llm.Call{Name: k.Tool, Args: string(args)}})
	}
	text, err := s.instructions(call.Request, k)
	if err != nil {
		return "", turn.Notice(fmt.Sprintf("The skill %s cannot be used: %v", k.Name, err))
	}
	return "", call.Ask(tx, strings.TrimSpace(fmt.Sprintf("Follow this skill now.\n<skill name=%q>\n%s\n</skill>\n%s", k.Name, s.redact(text), call.Args)), nil)
}
