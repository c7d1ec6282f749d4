package logfile

import (
	"io"
	"log/slog"

	"github.com/chela-agent/chela/internal/base/secret"
)

// A Log is the log of a process, with its secrets masked.
type Log struct {
	*slog.Logger
	level slog.LevelVar
	file  *File
}

// Open returns a log that writes text to out. If home is set, it also writes JSON lines to the files there.
func Open(c Config, out io.Writer, home string, secrets *secret.Redactor) *Log {
	l := &Log{}
	l.SetLevel(c)
	options := &slog.HandlerOptions{Level: &l.level}
	handlers := []slog.Handler{slog.NewTextHandler(secrets.Writer(out), options)}
	if home != "" {
		l.file = &File{Dir: Dir(home), MaxBytes: int64(c.MaxFileBytes), Keep: c.KeepFiles}
		handlers = append(handlers, slog.NewJSONHandler(secrets.Writer(l.file), options))
	}
	l.Logger = slog.New(slog.NewMultiHandler(handlers...))
	return l
}

// SetLevel applies the one setting that can change while the log is open.
func (l *Log) SetLevel(c Config) {
	_ = l.level.UnmarshalText([]byte(c.Level)) // The schema has checked it.
}

// Close closes the file, if there is one.
func (l *Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
