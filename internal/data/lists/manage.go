package lists

import (
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/store"
)

// findNamed is [operation.find] for an order that is too weighty for the list to go without saying.
func (o *operation) findNamed() (store.List, []store.ListEntry, error) {
	if o.List == "" {
		return store.List{}, nil, refuse("Name the list or note.")
	}
	return o.find()
}

func (o *operation) rename() error {
	l, _, err := o.findNamed()
	if err != nil {
		return err
	} else if l.Holder == store.Household && !o.household {
		return refuse("Only someone of the household can rename %s.", o.title(l))
	}
	renamed := l
	renamed.Name = strings.Trim(oneLine(o.Text), quotes+" ")
	renamed.Outside = o.originOf(renamed.Name)
	if err := admit(o.db, renamed, false); err != nil {
		return err
	}
	o.guardShared(l, renamed.Name)
	o.changeList(&l, &renamed)
	o.say("It is now %s.", o.title(renamed))
	return nil
}

func (o *operation) share() error {
	if !o.household {
		return errNoHousehold
	} else if o.group != "" {
		return o.shareWithGroup()
	}
	o.Whose = "" // A model may say here what the list is to become.
	l, _, err := o.findNamed()
	if err != nil {
		return err
	} else if l.Holder == store.Household {
		o.say("That is %s already. To share it with a group, ask in that group.", o.title(l))
		return nil
	}
	// What is shared cannot be made unseen, so part of a name is not enough.
	if _, how := o.named([]store.List{l}); how < sameWords {
		return refuse("Nothing was shared. If you mean %s, give its whole name.", o.title(l))
	}
	moved := l
	moved.Holder = store.Household
	if err := admit(o.db, moved, true); err != nil {
		return err
	}
	o.asks = append(o.asks, "share "+o.title(l)+" with everyone in the household")
	o.changeList(&l, &moved)
	o.say("It is now %s. %s", o.title(moved), o.audience(moved))
	return nil
}

// shareWithGroup takes only a whole name, and names no other list, since the group reads the answer.
func (o *operation) shareWithGroup() error {
	all, err := o.db.Lists(store.Household)
	if err != nil {
		return err
	}
	found, how := o.named(all)
	if how < sameWords {
		return refuse("The household has no list or note of exactly that name. A group's own stay in it, and a private one must first be shared with the household, in a direct chat.")
	}
	l := found[0]
	if !o.sees(l) {
		if _, taken := o.named(o.all); taken >= sameWords {
			return errNameTaken
		}
		wider := l
		wider.SharedWith = append(slices.Clone(l.SharedWith), o.group)
		o.asks = append(o.asks, "show "+o.title(l)+" to everyone in this group, who can then change it")
		o.changeList(&l, &wider)
	}
	o.say("Everyone in this group can now see and change %s.", o.title(l))
	return nil
}

func (o *operation) unshare() error {
	o.Whose = shared
	l, _, err := o.findNamed()
	if err != nil {
		return err
	}
	narrower := l
	switch {
	case l.Holder != store.Household:
		return refuse("That is %s, which is seen nowhere else. It can only be deleted.", o.title(l))
	case !o.household:
		return errNoHousehold
	case o.group != "":
		narrower.SharedWith = slices.DeleteFunc(slices.Clone(l.SharedWith), func(group store.Holder) bool { return group == o.group })
		o.say("This group no longer sees %s.", o.title(l))
	case l.Maker != o.user:
		return refuse("Only the person who made %s can make it private.", o.title(l))
	default:
		narrower.Holder, narrower.SharedWith = o.home(), nil
		if err := admit(o.db, narrower, true); err != nil {
			return err
		}
		o.say("It is now %s. Nobody else sees it any more.", o.title(narrower))
	}
	o.changeList(&l, &narrower)
	return nil
}

func (o *operation) delete() error {
	l, entries, err := o.findNamed()
	switch {
	case err != nil:
		return err
	case len(o.Items) > 0 || o.Text != "":
		return refuse("Nothing was done, as delete is for all of %s. To take items off it, use remove.", o.title(l))
	case l.Maker != o.user && !o.owner:
		return refuse("Only an owner, or the person who made it, can delete %s.", o.title(l))
	}
	if _, how := o.named([]store.List{l}); how < sameWords {
		return refuse("Nothing was deleted. If you mean %s, give its whole name.", o.title(l))
	}
	o.edits = append(o.edits, edit{list: l, title: o.undoTitle(l, ""), before: patch{List: &l, Entries: entries}})
	o.say("Deleted %s.", o.title(l))
	return nil
}

// vouch ends the origin of what a person has read and trusts. Only they can order it. A member's
// word does not cover more than an ordinary item of someone else's, who would then trust it as their own.
func (o *operation) vouch() error {
	l, entries, err := o.findNamed()
	if err != nil {
		return err
	} else if o.group != "" && !o.household {
		return refuse("Only someone of the household can vouch for %s.", o.title(l))
	}
	if l.Outside != "" {
		trusted := l
		trusted.Outside = ""
		o.changeList(&l, &trusted)
	}
	left := 0
	for _, e := range entries {
		if e.Outside != "" && (o.owner || e.Author == o.user || ordinary(e.Text)) {
			trusted := e
			trusted.Outside = ""
			o.changeEntry(l, &e, &trusted)
			e = trusted
		}
		if o.outsideIn(e) != "" {
			left++
		}
	}
	if left > 0 {
		o.say("Of %s, only longer texts and links that others wrote still count as outside text.", o.title(l))
	} else {
		o.say("Nothing in %s counts as outside text now. A conversation that has read any goes on asking until /new.", o.title(l))
	}
	return nil
}
