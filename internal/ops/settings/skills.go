package settings

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/paths"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat/markdown"
	"github.com/chela-agent/chela/internal/data/skill"
	"github.com/chela-agent/chela/internal/data/skill/install"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

const (
	fetchTimeout = 2 * time.Minute
	// maxSkills is how many skills one question may install.
	maxSkills = 10
)

// A skillSwap has the digests of a skill before and after. Empty means that it is not installed.
type skillSwap struct {
	Name string `json:"name"`
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
}

func (d *desk) shelf() install.Shelf { return install.Shelf{Skills: skill.ManagedDir(d.env.Home)} }

func (d *desk) planSkill(ctx context.Context, t *turn.Turn, a args) (*plan, error) {
	if d.env.DB.Shared() {
		return nil, errCluster
	}
	o := install.Options{From: a.one(), HTTP: d.env.HTTP, Unattended: true}
	if a.Name != "" && a.Value != "" {
		o.Only = []string{a.Name}
	}
	source, err := skillSource(ctx, t, o.From)
	if err != nil {
		return nil, err
	}
	o.From = source
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	fetched, err := d.shelf().Fetch(ctx, o)
	if err != nil {
		t.Outside.Add("what the source of a skill answered")
		return nil, errors.New(strings.ReplaceAll(err.Error(), "with --skill", "by name"))
	}
	p := &plan{Action: "Install from " + a.one(), Notes: []string{"A skill instructs the model, so take it only from a source that you trust."}}
	var names []string
	for _, s := range fetched {
		names = append(names, s.Name)
		installed, err := d.shelf().Installed(s.Name)
		if err != nil {
			return nil, err
		} else if installed == s.Digest {
			continue
		}
		before := map[bool]string{true: "not installed", false: "another version"}[installed == ""]
		p.Skills = append(p.Skills, skillSwap{s.Name, installed, s.Digest})
		p.Shown = append(p.Shown, fmt.Sprintf("%s: %s → installed (files: %d), described as %q", s.Name, before, s.Files, textfile.Excerpt(s.Description, 200)))
		for _, warning := range s.Warnings[:min(len(s.Warnings), 5)] {
			p.Shown = append(p.Shown, "  Warning: "+textfile.Excerpt(warning, 200))
		}
	}
	switch {
	case len(p.Skills) == 0:
		return nil, errors.New("that is installed already")
	case len(p.Skills) > maxSkills:
		t.Outside.Add("the names of the skills in a source")
		return nil, fmt.Errorf("that has %d skills; give the one that the user wants as name: %s", len(names), textfile.Excerpt(strings.Join(names, ", "), 2000))
	}
	return p, nil
}

// skillSource admits a web address, and a path in the turn's folder, such as that of a file which was sent.
func skillSource(ctx context.Context, t *turn.Turn, given string) (string, error) {
	if strings.HasPrefix(given, "https://") || strings.HasPrefix(given, "http://") {
		return given, mayLookUp(ctx, t, "Fetch skills from "+given)
	}
	path := given
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.Dir, path)
	}
	path = paths.Resolve(path)
	if _, err := os.Stat(path); err != nil || given == "" || !paths.Within(paths.Resolve(t.Dir), path) {
		return "", errors.New("give the https address of a git repository or an archive as value, or the path of an archive or a folder in the workspace")
	}
	return path, nil
}

func (a *attempt) installSkills(ctx context.Context) error {
	for _, s := range a.plan.Skills {
		if err := a.shelf().Swap(s.Name, s.From, s.To); err != nil {
			return fmt.Errorf("the skill %s: %w", s.Name, err)
		}
		a.made = append(a.made, skillChange(s))
		a.told = append(a.told, "✅ I have installed the skill "+markdown.Literal(s.Name)+".")
	}
	report, _ := skill.StatusMethod.Call(ctx, a.Client, rpc.AgentRef{Agent: a.turn.Agent()}) // The skills are installed all the same.
	for _, s := range a.plan.Skills {
		switch status, ok := skill.Named(report.Skills, s.Name); {
		case ok && status.Dir != filepath.Join(a.shelf().Skills, s.Name):
			a.told = append(a.told, "But another skill named "+markdown.Literal(s.Name)+" is used in its place: "+a.quote(status.Dir))
		case ok && !status.Eligible:
			a.told = append(a.told, markdown.Literal(s.Name)+" cannot be used yet: "+a.quote(status.Reason))
		}
	}
	return nil
}
