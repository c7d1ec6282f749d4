package undo

import (
	"path"
	"slices"
	"strings"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// What git does in a project's .git is git's to take back. But a command that removes the
// repository loses its history, so removals there are kept until it is plain which it was.

// repositoryOf returns the .git that a place is or lies in.
func repositoryOf(p place) (place, bool) {
	before, _, found := strings.Cut("/"+string(p.Name)+"/", "/.git/")
	return place{p.Root, rawText(strings.TrimPrefix(before+"/.git", "/"))}, found
}

// routine reports whether git changes a file even when it only looks, as `git status` does.
func routine(p place) bool {
	base := path.Base(string(p.Name))
	return base == "index" || strings.HasSuffix(base, ".lock")
}

// concernsGit reports whether a change is left to git, and notes in the journal that it is.
func (j *Journal) concernsGit(e *entry) bool {
	repository, inside := repositoryOf(e.place)
	if !inside || j.undoing {
		return false
	}
	if e.Op == sandbox.OpMove || e.Op == sandbox.OpExchange {
		if source, within := repositoryOf(e.from()); !within || source == e.from() {
			return false
		}
	}
	if e.Op == sandbox.OpMake && e.place == repository {
		j.newRepositories[repository] = true
	}
	if e.Op == sandbox.OpRemove {
		return j.newRepositories[repository]
	}
	if !routine(e.place) {
		j.lasting(j.by.gitWords(repository))
	}
	return true
}

func (a *actor) gitWords(repository place) string {
	return "changed git's own records in " + shown(repository, a.Dir) + ", which undo leaves alone"
}

// vital are the parts of a repository that git itself never removes.
var vital = []string{"", "/HEAD", "/config", "/objects", "/refs"}

// leaveGitAlone drops the removals in repositories that are still whole. A command that was
// cut short may have been on its way through one.
func (j *Journal) leaveGitAlone(cutShort bool) {
	destroyed, moved := map[place]bool{}, map[place]bool{}
	for _, s := range j.Steps {
		if repository, inside := repositoryOf(s.place); inside && s.isFile() && slices.Contains(vital, string(s.Name[len(repository.Name):])) {
			destroyed[repository] = true
		} else if s.To != "" {
			moved[place{s.Root, s.To}] = true
		}
	}
	var notes []string
	j.keepOnly(j.images, func(s *step) bool {
		repository, inside := repositoryOf(s.place)
		if !inside || !s.isFile() || destroyed[repository] || moved[s.place] || cutShort && !routine(s.place) {
			return true
		}
		if words := j.by.gitWords(repository); !routine(s.place) && !slices.Contains(notes, words) {
			notes = append(notes, words)
		}
		return false
	})
	for _, words := range notes {
		j.Steps = append(j.Steps, &step{Lasting: words})
	}
}
