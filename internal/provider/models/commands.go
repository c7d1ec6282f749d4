package models

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// backToDefault is the argument that undoes a choice.
const backToDefault = "default"

func (c *Catalog) commands() []feature.Command {
	return []feature.Command{
		{Name: "model", Description: "show the models, or choose one for this session", Run: c.chooseModel},
		{Name: "think", Description: "show or set how hard the model reasons", Run: c.chooseThink},
	}
}

func (c *Catalog) chooseModel(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args == "" {
		lines, err := c.facts(tx.Reader, call.Request)
		lines = append(lines, "", "Choose with /model and a name, or go back with /model default:")
		for _, ref := range c.configured() {
			line := "- `" + ref + "`"
			if alias := c.Defaults.Models[ref].Alias; alias != "" {
				line += " or `" + alias + "`"
			}
			lines = append(lines, line)
		}
		return strings.Join(lines, "\n"), err
	}
	return c.changeChoice(tx, call, func(choice *store.ModelChoice) (err error) {
		choice.Model = ""
		if !strings.EqualFold(call.Args, backToDefault) {
			choice.Model, err = c.Pick(call.Args, call.Role)
		}
		return err
	})
}

func (c *Catalog) chooseThink(tx *store.Tx, call feature.Call) (string, error) {
	if call.Args == "" {
		lines, err := c.facts(tx.Reader, call.Request)
		return strings.Join(append(lines, "", "Choose with /think and off, minimal, low, medium, high, xhigh or default."), "\n"), err
	}
	return c.changeChoice(tx, call, func(choice *store.ModelChoice) (err error) {
		choice.Think = ""
		if strings.EqualFold(call.Args, backToDefault) {
			return nil
		}
		if choice.Think, err = llm.ParseLevel(call.Args); err != nil {
			return turn.Notice(err.Error() + ".")
		}
		return nil
	})
}

// changeChoice edits the session's choice, and replies with what holds now.
func (c *Catalog) changeChoice(tx *store.Tx, call feature.Call, change func(*store.ModelChoice) error) (string, error) {
	choice, err := tx.ModelChoice(call.Session)
	if err != nil {
		return "", err
	}
	if err := change(&choice); err != nil {
		return "", err
	}
	if err := tx.ChooseModel(call.Session, call.User(), choice); err != nil {
		return "", err
	}
	lines, err := c.facts(tx.Reader, &turn.Request{Authority: turn.Authority{Session: call.Session}})
	return strings.Join(lines, "\n"), err
}

// facts adds to /status.
func (c *Catalog) facts(db store.Reader, req *turn.Request) ([]string, error) {
	choice, err := c.Choice(db, req)
	return []string{"Model: " + cmp.Or(choice.Model, "none"), fmt.Sprint("Thinking: ", cmp.Or(choice.Think, "the model's default"))}, err
}
