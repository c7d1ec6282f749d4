package lists

import (
	"context"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/turn"
)

const toolName = "list"

const description = "Lists, such as shopping or to-do, and notes: the user's private ones, the household's and a group's. " +
	"show: one, or all without list. add: items, making the list if it is new. tick, untick, remove: items. " +
	"write: a note, replacing its text. share: with the household, or in a group with that group. delete: a whole list."

// items are an array, for which small models often give one text.
type items []string

// UnmarshalJSON takes either.
func (all *items) UnmarshalJSON(data []byte) error {
	var text string
	if codec.Unmarshal(data, &text) == nil {
		*all = items{text}
		return nil
	}
	return codec.Unmarshal(data, (*[]string)(all))
}

func (k *keeper) tool() *tool.Tool {
	t := tool.New(toolName, description, k.run)
	for _, a := range actions() {
		t.Schema.Properties["action"].Enum = append(t.Schema.Properties["action"].Enum, a.name)
	}
	t.Schema.Properties["whose"].Enum = []any{private, shared}
	t.OnDemand, t.Closed, t.Private, t.Stores, t.ChecksArguments = true, true, true, true, true
	t.Class, t.Needs = tool.Undoable, tool.Typed(k.needs)
	t.Synonyms = map[string]string{"name": "list", "title": "list", "note": "list", "item": "items", "entries": "items", "content": "text", "newName": "text"}
	t.Example = llm.Example{Request: "Put rice and two lemons on the shopping list", Args: `{"action":"add","list":"shopping","items":["rice","2 lemons"]}`}
	return t
}

// planCall works out a call. Its caller adds to the turn what the operation has read, also after an error.
func (k *keeper) planCall(db store.Reader, t *turn.Turn, given order) (*operation, error) {
	o, err := k.begin(db, &t.Request, t.Outside.Sources())
	if err == nil {
		err = o.plan(given)
	}
	return o, err
}

func (k *keeper) needs(_ context.Context, t *turn.Turn, given order) ([]tool.Need, error) {
	o, err := k.planCall(k.env.DB.Reader, t, given)
	if err != nil {
		t.Outside.Add(o.read...)
		return nil, err
	} else if len(o.asks) == 0 {
		return nil, nil
	}
	action := strings.Join(o.asks, ", and ")
	if o.group != "" {
		return []tool.Need{tool.Risky(action)}, nil
	}
	// Only the person can share what is theirs, even if there are other owners.
	need := tool.RiskyInPrivate(action)
	need.Own = true
	return []tool.Need{need}, nil
}

func (k *keeper) run(_ context.Context, t *turn.Turn, given order) (text string, err error) {
	var read turn.Sources
	err = k.env.DB.Update(func(tx *store.Tx) error {
		o, err := k.planCall(tx.Reader, t, given)
		read, text = o.read, strings.Join(o.answer, "\n")
		if err != nil {
			return err
		}
		return o.commit(tx, t.Claim.Conversation)
	})
	t.Outside.Add(read...)
	if err != nil {
		return "", err
	}
	return text, nil
}
