package gateway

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
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The parameters and results of the config methods.
type (
	// ConfigReport is chela.json and the config in force, both with secrets masked.
	ConfigReport struct {
		Path   string `json:"path"`
		Exists bool   `json:"exists"`
		// Raw is empty for a file that does not parse, in which secrets cannot be found.
		Raw    string        `json:"raw"`
		Config codec.Raw     `json:"config"`
		Valid  bool          `json:"valid"`
		Hash   string        `json:"hash"`
		Issues []ConfigIssue `json:"issues"`
	}
	// A ConfigIssue is a fault of the file.
	ConfigIssue struct {
		Message string `json:"message"`
	}
	// ConfigWrite is JSON5: the whole file, or a merge patch.
	ConfigWrite struct {
		Raw string `json:"raw"`
		// BaseHash, if given, must be the hash of the file as it is.
		BaseHash string `json:"baseHash,omitzero"`
	}
	// ConfigApplied says that a config is in force, but for the keys in NeedsRestart.
	ConfigApplied struct {
		OK           bool     `json:"ok"`
		Path         string   `json:"path"`
		NeedsRestart []string `json:"needsRestart"`
	}
	// ConfigSchemaReport holds the JSON Schema of chela.json.
	ConfigSchemaReport struct {
		Schema codec.Raw `json:"schema"`
	}
)

// The config methods.
var (
	ConfigGet    = rpc.Method[rpc.None, ConfigReport]{Name: "config.get", Summary: "Read the config, without its secrets"}
	ConfigSchema = rpc.Method[rpc.None, ConfigSchemaReport]{Name: "config.schema", Scope: rpc.Read, Summary: "Return the config's JSON Schema"}
	ConfigSet    = rpc.Method[ConfigWrite, ConfigApplied]{Name: "config.set", Summary: "Replace the config"}
	ConfigApply  = rpc.Method[ConfigWrite, ConfigApplied]{Name: "config.apply", Summary: "Replace the config"}
	ConfigPatch  = rpc.Method[ConfigWrite, ConfigApplied]{Name: "config.patch", Summary: "Merge a change into the config"}
	ConfigReload = rpc.Method[rpc.None, ConfigApplied]{Name: "config.reload", Summary: "Read the config's files again"}
)

// Configuration is what the config methods work on.
type Configuration struct {
	Config *config.Config
	Redact func(string) string
	// Apply puts the files in force, and returns the keys that wait for a restart.
	Apply func() ([]string, error)
}

// ServeConfig adds the config methods.
func ServeConfig(table rpc.Table, c Configuration) {
	serveAgentEdits(table, c)
	ConfigGet.Serve(table, c.get)
	ConfigSchema.Serve(table, func(context.Context, rpc.Caller, rpc.None) (ConfigSchemaReport, error) {
		schema, err := config.Schema().MarshalJSON()
		return ConfigSchemaReport{schema}, err
	})
	replace := c.write(func(_, raw string) (string, error) { return raw, nil })
	ConfigSet.Serve(table, replace)
	ConfigApply.Serve(table, replace)
	ConfigPatch.Serve(table, c.write(func(text, patch string) (string, error) {
		changes, err := config.Patch(text, patch)
		if err != nil {
			return "", err
		}
		return config.Apply(text, changes...)
	}))
	ConfigReload.Serve(table, func(context.Context, rpc.Caller, rpc.None) (ConfigApplied, error) { return c.apply() })
}

func (c Configuration) path() string { return filepath.Join(c.Config.Home, config.FileName) }

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (c Configuration) get(context.Context, rpc.Caller, rpc.None) (ConfigReport, error) {
	text, err := textfile.Read(c.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return ConfigReport{}, err
	}
	report := ConfigReport{Path: c.path(), Exists: err == nil, Hash: hashOf(text), Valid: true}
	report.Raw, _ = config.Masked(text) // the check below says why not
	if _, err := config.Check(c.Config.Home, c.Config.Vars.Environ(), text); err != nil {
		report.Valid = false
		for line := range strings.SplitSeq(c.Redact(err.Error()), "\n") {
			report.Issues = append(report.Issues, ConfigIssue{line})
		}
	}
	report.Config, err = codec.Marshal(c.Config.Unexpanded())
	return report, err
}

func (c Configuration) write(edit func(text, raw string) (string, error)) func(context.Context, rpc.Caller, ConfigWrite) (ConfigApplied, error) {
	return func(_ context.Context, _ rpc.Caller, p ConfigWrite) (ConfigApplied, error) {
		var before string
		err := config.Revise(c.Config.Home, c.Config.Vars.Environ(), func(text string) (string, error) {
			before = text
			if p.BaseHash != "" && p.BaseHash != hashOf(text) {
				return "", errors.New("the config has changed since you read it; get it again, and repeat your edit")
			} else if strings.TrimSpace(p.Raw) == "" {
				return "", errors.New("raw is empty; send JSON5 in it")
			}
			return edit(text, textfile.Decode([]byte(p.Raw)))
		})
		if err != nil {
			return ConfigApplied{}, turn.Notice(c.Redact(err.Error()))
		}
		return c.applyOrRestore(before)
	}
}

func (c Configuration) applyOrRestore(before string) (ConfigApplied, error) {
	applied, err := c.apply()
	if err != nil { // or the next start would fail
		err = errors.Join(err, config.Revise(c.Config.Home, c.Config.Vars.Environ(), func(string) (string, error) { return before, nil }))
		_, _ = c.Apply() // which only clears the problem
	}
	return applied, err
}

func (c Configuration) apply() (ConfigApplied, error) {
	waiting, err := c.Apply()
	if err != nil {
		return ConfigApplied{}, turn.Notice(err.Error())
	}
	return ConfigApplied{OK: true, Path: c.path(), NeedsRestart: waiting}, nil
}
