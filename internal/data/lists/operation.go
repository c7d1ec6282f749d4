package lists

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// An order is what a model or a person asks for. It is also the tool's arguments.
type order struct {
	Action  string `json:"action"`
	List    string `json:"list,omitzero" jsonschema:"the name of the list or note"`
	Items   items  `json:"items,omitzero" jsonschema:"for add, tick, untick and remove"`
	Text    string `json:"text,omitzero" jsonschema:"write: the whole note; add: more for a note; rename: the new name"`
	Whose   string `json:"whose,omitzero" jsonschema:"only if the user says that it is private, or shared"`
	Version string `json:"version,omitzero" jsonschema:"write: the version that show gave"`
}

// The values of Whose.
const private, shared = "private", "shared"

// An action is something that can be ordered.
type action struct {
	name string
	plan func(*operation) error
}

func actions() []action {
	return []action{
		{"show", (*operation).show},
		{"add", (*operation).add},
		{"tick", func(o *operation) error { return o.tick(true) }},
		{"untick", func(o *operation) error { return o.tick(false) }},
		{"remove", (*operation).remove},
		{"clear_ticked", (*operation).clearTicked},
		{"write", (*operation).write},
		{"rename", (*operation).rename},
		{"share", (*operation).share},
		{"unshare", (*operation).unshare},
		{"delete", (*operation).delete},
	}
}

// An operation works out what an order changes and answers. It writes nothing itself, so it also
// tells what a call would need allowed.
type operation struct {
	*keeper
	viewer
	order
	db  store.Reader
	req *turn.Request
	// outside is the outside text that may be behind the order.
	outside turn.Sources
	// said returns the sender's own words in the request.
	said func() string
	// byHand says that a person gave the order, and reads the answer as Markdown.
	byHand bool
	// all has the lists that the viewer sees.
	all []store.List

	edits  []edit
	answer []string
	// read is the outside text that the answer, or an error, quotes.
	read turn.Sources
	// asks has what must be allowed after outside text, in words that complete "May I …".
	asks []string
}

func (k *keeper) begin(db store.Reader, req *turn.Request, outside turn.Sources) (o *operation, err error) {
	o = &operation{keeper: k, db: db, req: req, outside: outside, said: sync.OnceValue(func() string { return unquoted(req.Text) })}
	if o.viewer, err = k.viewerOf(db, &req.Authority); err != nil {
		return o, err
	}
	o.household = o.household && req.Origin != turn.FromHook
	o.all, err = o.visible(db)
	return o, err
}

// take reads an order. A name such as "my private shopping" says whose the list is, unless a
// list is really called that.
func (o *operation) take(given order) error {
	o.order = given
	o.List = strings.Trim(oneLine(o.List), quotes+" ")
	if utf8.RuneCountInString(o.List) > 2*maxNameLength {
		return errLongName
	} else if _, how := o.named(o.all); how >= sameWords {
		return nil
	}
	words := strings.Fields(o.List)
	for len(words) > 1 && slices.Contains([]string{"the", "my", "our"}, strings.ToLower(words[0])) {
		words = words[1:]
	}
	if len(words) > 1 {
		if whose := map[string]string{"private": private, "shared": shared, "household": shared}[strings.ToLower(words[0])]; whose != "" {
			o.Whose, o.List = whose, strings.Join(words[1:], " ")
		}
	}
	return nil
}

const quotes = "\"“”„«»`"

var errLongName = refuse("A name can have %d characters. Give a shorter one.", maxNameLength)

func (o *operation) plan(given order) error {
	all := actions()
	i := slices.IndexFunc(all, func(a action) bool { return a.name == given.Action })
	if i < 0 {
		return refuse("There is no action %q. Use one of %s.", given.Action, enumerate(all, func(a action) string { return a.name }, ", "))
	} else if given.Whose != "" && given.Whose != private && given.Whose != shared {
		return refuse("Give whose as %q or %q, or leave it out.", private, shared)
	} else if err := o.take(given); err != nil {
		return err
	}
	return all[i].plan(o)
}

func (o *operation) say(format string, args ...any) {
	o.answer = append(o.answer, fmt.Sprintf(format, args...))
}

func (o *operation) named(among []store.List) ([]store.List, fit) {
	given := labelOf(o.List)
	return best(among, func(l store.List) fit { return labelOf(l.Name).fit(given) })
}

// candidates returns the lists that the order may mean, by whose it says that the list is.
func (o *operation) candidates() []store.List {
	return slices.DeleteFunc(slices.Clone(o.all), func(l store.List) bool {
		return o.Whose != "" && o.isPrivate(l) != (o.Whose == private)
	})
}

// lookUp returns the list that the order names at least so well, and reports whether there is
// one. Of two with one name, the viewer's own comes before the household's.
func (o *operation) lookUp(least fit) (l store.List, exists bool, err error) {
	if o.group != "" && o.Whose == private {
		return l, false, refuse("Private lists are not shown or changed in a group. Ask for it in a direct chat.")
	}
	found := o.candidates()
	if o.List != "" {
		given := labelOf(o.List)
		// A spelling must not decide between a private list and a shared one.
		alike, how := best(found, func(l store.List) fit { return min(labelOf(l.Name).fit(given), sameWords) })
		if how < least {
			return l, false, nil
		}
		found = alike
		if how == sameWords {
			found, _ = o.named(slices.DeleteFunc(slices.Clone(alike), func(l store.List) bool { return l.Holder != alike[0].Holder }))
		}
	}
	switch len(found) {
	case 0:
		return l, false, nil
	case 1:
		return found[0], true, nil
	}
	return l, false, refuse("Nothing was done, as that could be %s. Name one of them.", o.titles(found, " or "))
}

// find returns the list that the order names, with its entries.
func (o *operation) find() (store.List, []store.ListEntry, error) {
	l, exists, err := o.lookUp(partly)
	switch {
	case err != nil:
		return l, nil, err
	case !exists && len(o.all) == 0:
		return l, nil, refuse("There are no lists or notes here yet. Adding to one makes it.")
	case !exists:
		return l, nil, refuse("There is no such list or note here. There is %s.", o.titles(o.all, ", "))
	}
	entries, err := o.db.ListEntries(l.ID)
	return l, entries, err
}

// findOrMake is [operation.find] for an order that writes. It takes no part of a name, which
// could put private words on another list that is shared.
func (o *operation) findOrMake(note bool) (store.List, []store.ListEntry, error) {
	l, exists, err := o.lookUp(sameWords)
	if err != nil {
		return l, nil, err
	} else if exists {
		entries, err := o.db.ListEntries(l.ID)
		return l, entries, err
	}
	l = store.List{ID: newID(), Name: o.List, Note: note, Maker: o.user, Holder: o.home(), Outside: o.originOf(o.List)}
	if o.Whose == shared && o.group == "" {
		if !o.household {
			return l, nil, errNoHousehold
		}
		l.Holder = store.Household
		o.asks = append(o.asks, "make "+o.title(l)+", which everyone in the household sees")
	}
	if err := admit(o.db, l, true); err != nil {
		return l, nil, err
	}
	o.changeList(nil, &l)
	o.say("Made %s. %s", o.title(l), o.audience(l))
	if similar, _ := o.named(o.all); len(similar) > 0 {
		o.say("There is also %s.", o.titles(similar, " and "))
	}
	return l, nil, nil
}

const errNoHousehold = turn.Notice("Only people who are let in by name share lists with the household. An owner can let you in.")

// admit checks that a list can have its name among those of its holder, and that it has room
// there if it arrives.
func admit(db store.Reader, l store.List, arrives bool) error {
	if l.Name == "" {
		return refuse("Give the list or note a name, such as shopping.")
	} else if utf8.RuneCountInString(l.Name) > maxNameLength {
		return errLongName
	}
	others, err := db.Lists(l.Holder)
	name := labelOf(l.Name)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(others, func(other store.List) bool { return other.ID != l.ID && labelOf(other.Name).fit(name) >= sameWords }):
		return errNameTaken
	case arrives && len(others) >= maxLists:
		return refuse("A person, a group or the household can have %d lists and notes. Delete one first.", maxLists)
	}
	return nil
}

const errNameTaken = turn.Notice("Another list or note there has that name. Rename one of them first.")

// newEntry returns an entry of the sender's that follows others.
func (o *operation) newEntry(text string, others []store.ListEntry) store.ListEntry {
	e := store.ListEntry{ID: newID(), Position: positionAfter(others), Text: text, Author: o.user, ByOwner: o.owner, Outside: o.originOf(text)}
	if name := textfile.Excerpt(oneLine(o.req.Sender.Name), 30); ordinary(name) {
		e.AuthorName = name
	}
	return e
}

// positionAfter returns the position that follows some entries.
func positionAfter(entries []store.ListEntry) int {
	if len(entries) == 0 {
		return 0
	}
	return entries[len(entries)-1].Position + 1
}

func (o *operation) authorOf(e store.ListEntry) string {
	if name := o.env.NameOf(o.db, e.Author); name != e.Author {
		return name
	}
	return cmp.Or(e.AuthorName, e.Author)
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// storable returns a text as every database gives it back.
func storable(text string) string {
	return strings.NewReplacer("\x00", "", "\r\n", "\n").Replace(strings.ToValidUTF8(text, "\uFFFD"))
}

func oneLine(text string) string { return strings.Join(strings.Fields(storable(text)), " ") }
