package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Restored describes a backup that was unpacked.
type Restored struct {
	From Manifest `json:"from"`
	// Aside is the folder that now holds what was there before, if anything was.
	Aside string `json:"aside,omitzero"`
	// Workspaces has, by agent, where those from outside the home folder are now.
	Workspaces   map[string]string `json:"workspaces"`
	StoppedTurns int64             `json:"stoppedTurns"`
	LeftOut      Omissions         `json:"leftOut,omitzero"`
}

// Restore unpacks a backup into home, which the caller has locked. It touches nothing
// there until all of the backup has proved sound, and deletes none of the owner's files.
func Restore(ctx context.Context, file, home string, replace bool, keys Keys) (r Restored, err error) {
	existing, err := names(home)
	existing = slices.DeleteFunc(existing, staysOnHost)
	if err != nil {
		return r, err
	}
	if len(existing) > 0 && !replace {
		return r, fmt.Errorf("%s is in use; add --force to move its files aside, or set CHELA_HOME to another folder", home)
	}
	// A restore that was killed has left its stage.
	if err := removePrefixed(home, scratchPrefix); err != nil {
		return r, err
	}
	stage, err := os.MkdirTemp(home, scratchPrefix)
	if err != nil {
		return r, err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	r, err = (&unpacker{keys: keys}).stage(ctx, file, stage)
	if err != nil {
		return r, fmt.Errorf("%s cannot be restored, and nothing was changed: %w", file, err)
	}
	stamp := time.Now().Format("20060102-150405.000")
	if len(existing) > 0 {
		r.Aside = filepath.Join(home, asidePrefix+stamp)
		if err := errors.Join(os.Mkdir(r.Aside, 0o700), move(existing, home, r.Aside)); err != nil {
			return r, err
		}
	}
	restored, err := names(filepath.Join(stage, "home"))
	err = errors.Join(err, move(slices.DeleteFunc(restored, staysOnHost), filepath.Join(stage, "home"), home))
	if err != nil || len(r.From.Workspaces) == 0 {
		return r, err
	}
	// A backup never writes outside the home folder, whatever its manifest says.
	outside := filepath.Join(home, "workspaces-"+stamp)
	r.Workspaces = map[string]string{}
	for agent := range r.From.Workspaces {
		// A workspace that was missing or empty has left no folder.
		if _, err := os.Lstat(filepath.Join(stage, "workspaces", agent)); err == nil {
			r.Workspaces[agent] = filepath.Join(outside, agent)
		}
	}
	return r, os.Rename(filepath.Join(stage, "workspaces"), outside)
}

func names(dir string) (all []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all, err
}

func move(names []string, from, to string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
