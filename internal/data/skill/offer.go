package skill

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/suggest"
	"github.com/chela-agent/chela/internal/turn"
)

// visible returns the skills that a sender may know of. All but the bundled ones are
// the owner's alone, as the workspace is.
func (s *Skills) visible(req *turn.Request) []Status {
	return s.visibleSince(req, time.Time{})
}

func (s *Skills) visibleSince(req *turn.Request, since time.Time) []Status {
	library := s.byAgent[req.Agent()]
	if library == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(library.ListSince(since)), func(k Status) bool { return req.Role != turn.Owner && k.Source != Bundled })
}

// Usable returns those of a sender's skills whose requirements are met.
func (s *Skills) Usable(req *turn.Request) []Status {
	return slices.DeleteFunc(s.visible(req), func(k Status) bool { return !k.Eligible })
}

// offered returns the skills that the model may choose by itself.
func (s *Skills) offered(t *turn.Turn, since time.Time) []Status {
	lacks := func(tool string) bool { return !t.MayUse(tool) }
	if lacks("read") {
		return nil
	}
	return slices.DeleteFunc(s.visibleSince(&t.Request, since), func(k Status) bool {
		return !k.Eligible || k.HiddenFromModel || slices.ContainsFunc(k.Requires.Tools, lacks)
	})
}

func (s *Skills) section(t *turn.Turn) string {
	limit := s.config.Limits.MaxSkillsPromptChars
	if t.Window > 0 {
		limit = min(limit, t.Window/4) // That is about a sixteenth of the window.
	}
	return Section(s.offered(t, t.Claimed), limit)
}

// Dirs returns the folders of a turn's skills.
func (s *Skills) Dirs(t *turn.Turn) (dirs []string) {
	for _, k := range s.Usable(&t.Request) {
		if k.Dir != "" {
			dirs = append(dirs, k.Dir)
		}
	}
	return dirs
}

// Load returns the text that a path such as "skill:notes" stands for, and reports whether it
// is such a path.
func (s *Skills) Load(t *turn.Turn, path string) (text string, ok bool, err error) {
	name, ok := strings.CutPrefix(path, Scheme)
	if !ok {
		return "", false, nil
	}
	name = strings.Trim(strings.TrimSuffix(name, FileName), "/ ")
	if name == "" {
		return Catalog(s.offered(t, time.Time{}), 1024), true, nil
	}
	k, err := s.Find(&t.Request, name)
	if err == nil && k.HiddenFromModel {
		err = fmt.Errorf("only the user can start this skill, with /skill %s", k.Name)
	}
	if err == nil {
		text, err = s.Instructions(&t.Request, k)
	}
	return text, true, err
}

// Has reports whether a sender has a skill of a name, usable or not.
func (s *Skills) Has(req *turn.Request, name string) bool {
	_, has := Named(s.visible(req), name)
	return has
}

// Find returns a skill that a sender can use, or says why there is none.
func (s *Skills) Find(req *turn.Request, name string) (Status, error) {
	all := s.visible(req)
	k, ok := Named(all, name)
	switch {
	case !ok:
		return k, turn.Notice(fmt.Sprintf("There is no skill %q; %s", name, suggest.Choice(name, Names(all))))
	case !k.Eligible:
		return k, turn.Notice(fmt.Sprintf("The skill %s cannot be used: %s", k.Name, k.Reason))
	}
	return k, nil
}

// Instructions returns all that the model reads of a skill.
func (s *Skills) Instructions(req *turn.Request, k Status) (string, error) {
	text, err := k.Body()
	if settings := s.config.Entries[k.Key].Config; err == nil && len(settings) > 0 && req.Role == turn.Owner {
		var data []byte
		data, err = codec.Marshal(settings)
		text = fmt.Sprintf("The skill's settings: %s\n\n%s", data, text)
	}
	if k.Dir != "" {
		text = "The skill's folder, where its relative paths start: " + k.Dir + "\n\n" + text
	}
	return text, err
}
