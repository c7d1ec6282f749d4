package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"
)

// copyOut puts a copy of the last backup in the other folder, and returns its path.
func (k *Keeper) copyOut(ctx context.Context, st *state, s Source, scratch string, size int64) (string, error) {
	dir, c := k.Source.Copies, k.Config.Copy
	// Creating it would fill the mount point of a disk that is not there.
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder; create it, mount its disk or change backup.copy.dir", dir)
	}
	if own, err := os.Stat(k.dir()); err == nil && os.SameFile(info, own) {
		return "", fmt.Errorf("%s holds the backups themselves; name another folder in backup.copy.dir", dir)
	}
	file := filepath.Join(dir, filepath.Base(st.Last.File))
	if c.encrypted() {
		file += encryptedSuffix
	}
	if _, err := os.Stat(file); err == nil {
		return file, nil
	}
	original := st.Last
	if c.WithoutSecrets {
		s.secrets = &k.Secrets
		if original, err = k.packAndTry(ctx, s, scratch, size); err != nil {
			return "", err
		}
	}
	if err := checkSpace(dir, original.Bytes, int64(k.Config.MinFreeBytes)); err != nil {
		return "", err
	}
	out, err := os.CreateTemp(dir, st.series().scratchPrefix())
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(out.Name()) }()
	written := sha256.New()
	err = writeCopy(ctx, io.MultiWriter(out, written), original.File, c)
	if err := errors.Join(err, out.Sync(), out.Close()); err != nil {
		return "", err
	}
	read := sha256.New()
	if err := readInto(ctx, read, out.Name()); err != nil {
		return "", err
	}
	if !bytes.Equal(read.Sum(nil), written.Sum(nil)) {
		return "", fmt.Errorf("what was written to %s reads back differently; check that disk", dir)
	}
	if err := os.Rename(out.Name(), file); err != nil {
		return "", err
	}
	return file, st.series().prune(dir, file, k.Config)
}

func writeCopy(ctx context.Context, out io.Writer, file string, c CopyConfig) error {
	if !c.encrypted() {
		return readInto(ctx, out, file)
	}
	recipients, err := c.recipients()
	if err != nil {
		return err
	}
	plain, err := age.Encrypt(out, recipients...)
	if err != nil {
		return err
	}
	return errors.Join(readInto(ctx, plain, file), plain.Close())
}

func readInto(ctx context.Context, out io.Writer, file string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	_, err = io.Copy(out, cancellable{ctx, in})
	return err
}
