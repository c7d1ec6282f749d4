package undo

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// listedTurns is how many turns a list has unless more are asked for.
const listedTurns = 10

func (k *Keeper) commands() []feature.Command {
	return []feature.Command{
		{Name: "undo", Description: "take back the last changes, or those with a number from /changes", RunInTurn: k.undoCommand},
		{Name: "redo", Description: "take back the last undo", RunInTurn: k.redoCommand},
		{Name: "changes", Description: "list what recent turns have changed", Run: k.changesCommand},
	}
}

// ParseID reads the number of a change.
func ParseID(text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSuffix(strings.TrimSpace(text), "."), "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, turn.Notice("Give the number of one change from the list of changes, or nothing for the last one.")
	}
	return id, nil
}

func (k *Keeper) undoCommand(ctx context.Context, args string) (_ string, err error) {
	var choice Choice
	if strings.TrimSpace(args) != "" {
		if choice.ID, err = ParseID(args); err != nil {
			return "", err
		}
	}
	return k.answer(ctx, choice)
}

func (k *Keeper) redoCommand(ctx context.Context, args string) (string, error) {
	if strings.TrimSpace(args) != "" {
		return "", turn.Notice("/redo takes back the last undo. For another, give its number from /changes to /undo.")
	}
	return k.answer(ctx, Choice{Redo: true})
}

func (k *Keeper) answer(ctx context.Context, choice Choice) (string, error) {
	report, err := k.TakeBack(ctx, turn.From(ctx).Authority, choice)
	if err != nil {
		return "", err
	}
	text := report.Text(markdown.Literal)
	switch {
	case report.UndoID == 0 || len(report.Restored) == 0:
	case report.Redone:
		text += fmt.Sprintf("\n\nTo take this back, send /undo %d.", report.UndoID)
	default:
		text += "\n\nTo take this back, send /redo."
	}
	return text, nil
}

func (k *Keeper) changesCommand(tx *store.Tx, call feature.Call) (string, error) {
	if !k.config.Enabled {
		return "", errOff
	}
	turns, err := recent(tx.Reader, &call.Authority, listedTurns)
	if len(turns) == 0 {
		return fmt.Sprintf("Nothing has been changed for you here in the last %d days.", k.config.Days), err
	}
	var text strings.Builder
	for _, t := range turns {
		fmt.Fprintf(&text, "**%d** · %s · %s", t.ID, time.UnixMilli(t.AtMs).In(k.env.ZoneOf(tx.Reader, call.User())).Format("Mon 2 Jan 15:04"), markdown.Literal(t.Title))
		if t.Undone {
			text.WriteString(" (undone)")
		}
		for _, phrase := range t.Changes {
			text.WriteString("\n- " + markdown.Literal(phrase))
		}
		text.WriteString("\n\n")
	}
	return text.String() + "To take one back, send /undo and its number.", err
}
