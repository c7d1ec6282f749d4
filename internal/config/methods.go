package config

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the config methods.
type (
	// Report is chela.json and the config in force, both with secrets masked.
	Report struct {
		Path   string `json:"path"`
		Exists bool   `json:"exists"`
		// Raw is empty for a file that does not parse, in which secrets cannot be found.
		Raw    string    `json:"raw"`
		Config codec.Raw `json:"config"`
		Valid  bool      `json:"valid"`
		Hash   string    `json:"hash"`
		Issues []Issue   `json:"issues"`
	}
	// An Issue is a fault of the file.
	Issue struct {
		Message string `json:"message"`
	}
	// Write is JSON5: the whole file, or a merge patch.
	Write struct {
		Raw string `json:"raw"`
		// BaseHash, if given, must be the hash of the file as it is.
		BaseHash string `json:"baseHash,omitzero"`
	}
	// Applied says that a config is in force, but for the keys in NeedsRestart.
	Applied struct {
		OK           bool     `json:"ok"`
		Path         string   `json:"path"`
		NeedsRestart []string `json:"needsRestart"`
	}
	// SchemaReport holds the JSON Schema of chela.json.
	SchemaReport struct {
		Schema codec.Raw `json:"schema"`
	}
)

// The config methods.
var (
	GetMethod    = rpc.Method[rpc.None, Report]{Name: "config.get", Summary: "Read the config, without its secrets"}
	SchemaMethod = rpc.Method[rpc.None, SchemaReport]{Name: "config.schema", Scope: rpc.Read, Summary: "Return the config's JSON Schema"}
	SetMethod    = rpc.Method[Write, Applied]{Name: "config.set", Summary: "Replace the config"}
	ApplyMethod  = rpc.Method[Write, Applied]{Name: "config.apply", Summary: "Replace the config"}
	PatchMethod  = rpc.Method[Write, Applied]{Name: "config.patch", Summary: "Merge a change into the config"}
	ReloadMethod = rpc.Method[rpc.None, Applied]{Name: "config.reload", Summary: "Read the config's files again"}
)

// editor is what the config methods work on.
type editor struct {
	Config *Config
	Redact func(string) string
	// Apply puts the files in force, and returns the keys that wait for a restart.
	Apply func() ([]string, error)
}

func (c editor) serve(table rpc.Table) {
	serveAgentEdits(table, c)
	GetMethod.Serve(table, c.get)
	SchemaMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (SchemaReport, error) {
		schema, err := Schema().MarshalJSON()
		return SchemaReport{schema}, err
	})
	replace := c.write(func(_, raw string) (string, error) { return raw, nil })
	SetMethod.Serve(table, replace)
	ApplyMethod.Serve(table, replace)
	PatchMethod.Serve(table, c.write(func(text, patch string) (string, error) {
		changes, err := Patch(text, patch)
		if err != nil {
			return "", err
		}
		return Apply(text, changes...)
	}))
	ReloadMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (Applied, error) { return c.apply() })
}

func (c editor) path() string { return filepath.Join(c.Config.Home, FileName) }

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (c editor) get(context.Context, rpc.Caller, rpc.None) (Report, error) {
	text, err := textfile.Read(c.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, err
	}
	report := Report{Path: c.path(), Exists: err == nil, Hash: hashOf(text), Valid: true}
	report.Raw, _ = Masked(text) // The check below says why not.
	if _, err := Check(c.Config.Home, c.Config.Vars.Environ(), text); err != nil {
		report.Valid = false
		for line := range strings.SplitSeq(c.Redact(err.Error()), "\n") {
			report.Issues = append(report.Issues, Issue{line})
		}
	}
	report.Config, err = codec.Marshal(c.Config.Unexpanded())
	return report, err
}

func (c editor) write(edit func(text, raw string) (string, error)) func(context.Context, rpc.Caller, Write) (Applied, error) {
	return func(_ context.Context, _ rpc.Caller, p Write) (Applied, error) {
		var before string
		err := Revise(c.Config.Home, c.Config.Vars.Environ(), func(text string) (string, error) {
			before = text
			if p.BaseHash != "" && p.BaseHash != hashOf(text) {
				return "", errors.New("the config has changed since you read it; get it again, and repeat your edit")
			} else if strings.TrimSpace(p.Raw) == "" {
				return "", errors.New("raw is empty; send JSON5 in it")
			}
			return edit(text, textfile.Decode([]byte(p.Raw)))
		})
		if err != nil {
			return Applied{}, turn.Notice(c.Redact(err.Error()))
		}
		return c.applyOrRestore(before)
	}
}

func (c editor) applyOrRestore(before string) (Applied, error) {
	applied, err := c.apply()
	if err != nil { // Otherwise the next start would fail.
		err = errors.Join(err, Revise(c.Config.Home, c.Config.Vars.Environ(), func(string) (string, error) { return before, nil }))
		_, _ = c.Apply() // This only clears the problem.
	}
	return applied, err
}

func (c editor) apply() (Applied, error) {
	waiting, err := c.Apply()
	if err != nil {
		return Applied{}, turn.Notice(err.Error())
	}
	return Applied{OK: true, Path: c.path(), NeedsRestart: waiting}, nil
}
