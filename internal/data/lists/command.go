package lists

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

const usage = "`/list shopping` shows one.\n" +
	"`/list add shopping: milk, eggs` adds to it or makes it. `tick`, `untick` and `remove` work alike.\n" +
	"`/list clear shopping` removes what is ticked.\n" +
	"`/list write wifi: TEXT` writes a note.\n" +
	"`/list share shopping`, `unshare`, `delete` and `rename shopping: groceries` change the list itself."

const errNoLists = turn.Notice("You have no lists here. An owner can allow the tool `list` for your role or this chat.")

// vouchVerb is no action of the tool, since only a person can vouch.
const vouchVerb = "vouch"

func (k *keeper) command(tx *store.Tx, call feature.Call) (string, error) {
	if !k.MayUse(call.Request, toolName) {
		return "", errNoLists
	}
	o, err := k.begin(tx.Reader, call.Request, nil)
	if err != nil {
		return "", err
	}
	o.byHand = true
	if strings.EqualFold(strings.TrimSpace(call.Args), "help") {
		return usage, nil
	}
	given, err := o.parse(call.Args)
	switch {
	case err != nil:
	case given.Action == vouchVerb:
		if err = o.take(given); err == nil {
			err = o.vouch()
		}
	default:
		err = o.plan(given)
	}
	if err != nil {
		return "", err
	}
	if given.Action == "show" && given.List == "" {
		o.say("\n%s", usage)
	}
	answer := strings.Join(o.answer, "\n")
	if len(o.edits) == 0 {
		return answer, nil
	}
	conversation, err := tx.OpenConversation(call.Session, call.User())
	if err != nil {
		return "", err
	}
	return answer, o.commit(tx, conversation)
}

var (
	// nameEnd is a colon that is not part of a link or a time of day, or the end of the first line.
	nameEnd       = lazy.Regexp(`:(\s|$)|：|\n|:[^/\d]`)
	versionSuffix = lazy.Regexp(`\s#[0-9a-fA-F]{6}$`)
	// listSuffix is as in "milk to the shopping list".
	listSuffix = lazy.Regexp(`(?i)^(.+)\s(?:to|on|from|off)\s(.+)$`)
)

// parse reads "VERB NAME: ITEMS". A name alone shows that list.
func (o *operation) parse(args string) (given order, err error) {
	args = strings.TrimSpace(args)
	verb := args
	if i := strings.IndexFunc(args, unicode.IsSpace); i >= 0 {
		verb = args[:i]
	}
	rest := strings.TrimSpace(args[len(verb):])
	switch given.Action = strings.ToLower(verb); given.Action {
	case "clear":
		return order{Action: "clear_ticked", List: rest}, nil
	case "delete", "show", "share", "unshare", vouchVerb:
		given.List = rest
		return given, nil
	case "add", "tick", "untick", "remove", "write", "rename":
	default:
		return order{Action: "show", List: args}, nil
	}
	name, body, found := o.cutName(rest)
	if !found {
		return given, refuse("Put a colon after the name, as in `/list %s shopping: milk`.", given.Action)
	}
	given.Version = versionSuffix().FindString(name)
	given.List, given.Text = strings.TrimSuffix(name, given.Version), body
	if l, _ := o.listCalled(given.List); !l.Note && given.Action != "write" && given.Action != "rename" {
		given.Text, given.Items = "", splitItems(body)
	}
	return given, nil
}

// cutName separates a list's name from what follows. Without a colon it takes only the whole name
// of a list that exists, before the items or after them.
func (o *operation) cutName(text string) (name, body string, found bool) {
	if at := nameEnd().FindStringIndex(text); at != nil {
		return strings.TrimSpace(text[:at[0]]), strings.TrimSpace(strings.TrimLeft(text[at[0]:], ":：")), true
	}
	words := strings.Fields(text)
	for n := min(len(words), ordinaryWords); n > 0; n-- {
		// A word such as "a" after the name is the first item's.
		if n > 1 && slices.Contains([]string{"a", "an", "the", "my", "our", "some"}, strings.ToLower(words[n-1])) {
			continue
		}
		if _, exists := o.listCalled(strings.Join(words[:n], " ")); exists {
			return strings.Join(words[:n], " "), strings.Join(words[n:], " "), true
		}
	}
	if parts := listSuffix().FindStringSubmatch(text); parts != nil {
		_, exists := o.listCalled(parts[2])
		return parts[2], parts[1], exists
	}
	return "", "", false
}

// listCalled returns the list that has a whole name, and reports whether there is one.
func (o *operation) listCalled(name string) (store.List, bool) {
	trial := *o
	if trial.take(order{List: name}) != nil {
		return store.List{}, false
	}
	l, exists, _ := trial.lookUp(sameWords) // The order itself reports what is wrong with the name.
	return l, exists
}

// splitItems cuts one line at its commas, except one inside a number such as 1,5. Several lines
// are an item each.
func splitItems(text string) (items []string) {
	if strings.Contains(text, "\n") {
		return []string{text}
	}
	runes, start := []rune(text), 0
	for i, r := range runes {
		inNumber := r == ',' && i > 0 && i+1 < len(runes) && unicode.IsDigit(runes[i-1]) && unicode.IsDigit(runes[i+1])
		if strings.ContainsRune(",，、،", r) && !inNumber {
			items, start = append(items, string(runes[start:i])), i+1
		}
	}
	return append(items, string(runes[start:]))
}
