package channel

import (
	"errors"
	"io"
	"os"
)

// Spool copies an attachment to a private temporary file, which goes when it is closed.
// It is for one that cannot be streamed from its service, and should not stay in memory.
func Spool(content io.Reader) (io.ReadCloser, error) {
	file, err := os.CreateTemp("", "chela-attachment")
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, not even a kill leaves it behind.
	s := spooled{File: file, named: os.Remove(file.Name()) != nil}
	_, err = io.Copy(file, content)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

type spooled struct {
	*os.File
	named bool
}

func (s spooled) Close() error {
	err := s.File.Close()
	if s.named {
		return errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
