package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// backUp makes one automatic backup with its copy, unless nothing has changed since the last.
// It notes in st what became of the copy, and returns the failure of the backup itself.
// With copyOnly, the last backup stands even so.
func (k *Keeper) backUp(ctx context.Context, st *state, copyOnly bool) error {
	scratch, release, err := openScratch(ctx, k.Source.Home)
	if err != nil {
		return err
	}
	defer release()
	s := k.Source
	s.skipCaches, s.maxFileBytes = true, int64(k.Config.MaxFileBytes)
	found, err := s.survey(ctx)
	if err != nil {
		return err
	}
	// Half of the whole leaves room for the backup before this one.
	limit, size := found.fit(int64(k.Config.MaxBytes) / 2)
	s.maxFileBytes = cmp.Or(limit, s.maxFileBytes)

	fingerprint := fmt.Sprint(found.fingerprint, s.maxFileBytes)
	if !copyOnly && fingerprint != st.Fingerprint || !hasSize(st.Last.File, st.Last.Bytes) {
		made, err := k.packAndTry(ctx, s, scratch, size)
		if err != nil {
			return err
		}
		file := filepath.Join(k.dir(), st.series().name(time.Now()))
		if err := os.Rename(made.File, file); err != nil {
			return err
		}
		made.File = file
		st.Last, st.Made, st.Fingerprint = made, time.Now(), fingerprint
	}
	st.Checked, st.Copy, st.CopyError = time.Now(), "", ""
	if k.Source.Copies != "" {
		st.Copy, err = k.copyOut(ctx, st, s, scratch, size)
		if err != nil {
			st.CopyError = k.env.Secrets.Redact(err.Error())
		}
	}
	if err := st.series().prune(k.dir(), st.Last.File, k.Config); err != nil {
		k.env.Log.Warn("cannot remove old backups", "error", err)
	}
	return nil
}

func hasSize(file string, size int64) bool {
	info, err := os.Stat(file)
	return err == nil && info.Size() == size
}

// packAndTry writes an archive in scratch, and restores it there. size is what it takes unpacked.
func (k *Keeper) packAndTry(ctx context.Context, s Source, scratch string, size int64) (Result, error) {
	if err := checkSpace(k.dir(), 2*size, int64(k.Config.MinFreeBytes)); err != nil {
		return Result{}, err
	}
	out, err := os.CreateTemp(scratch, "archive-")
	if err != nil {
		return Result{}, err
	}
	made, err := packFile(ctx, s, scratch, out)
	if err != nil {
		return Result{}, err
	}
	if err := try(ctx, made, scratch); err != nil {
		return Result{}, fmt.Errorf("it could not be restored: %w", err)
	}
	return made, nil
}

// try does all that a restore does before it replaces any file, and throws the result away.
func try(ctx context.Context, made Result, scratch string) error {
	stage, err := os.MkdirTemp(scratch, "trial-")
	if err != nil {
		return err
	}
	u := &unpacker{trial: true}
	_, err = u.stage(ctx, made.File, stage)
	if err == nil && u.files != made.Files {
		err = fmt.Errorf("%d of its %d files came back", u.files, made.Files)
	}
	return errors.Join(err, os.RemoveAll(stage))
}
