package config

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
)

// The parameters and results of the config methods.
type (
	// Report is chela.json and the config in force, both with secrets masked.
	Report struct {
		Path   string `json:"path"`
		Exists bool   `json:"exists"`
		// Copies is the folder with its earlier versions.
		Copies string `json:"copies"`
		// Raw has masks of another form if the file does not parse.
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

func (e Editor) serve(table rpc.Table) {
	serveAgentEdits(table, e)
	GetMethod.Serve(table, e.get)
	SchemaMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (SchemaReport, error) {
		schema, err := Schema().MarshalJSON()
		return SchemaReport{schema}, err
	})
	replace := e.write(func(text, raw string) (string, error) { return e.Config.unmaskBroken(raw, text) })
	SetMethod.Serve(table, replace)
	ApplyMethod.Serve(table, replace)
	PatchMethod.Serve(table, e.write(func(text, patch string) (string, error) {
		changes, err := Patch(text, patch)
		if err != nil {
			return "", err
		}
		return Apply(text, changes...)
	}))
	ReloadMethod.Serve(table, func(context.Context, rpc.Caller, rpc.None) (Applied, error) { return e.apply() })
}

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (e Editor) get(context.Context, rpc.Caller, rpc.None) (Report, error) {
	text, err := textfile.Read(e.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Report{}, err
	}
	report := Report{Path: e.path(), Exists: err == nil, Copies: CopiesDir(e.Config.Home), Hash: hashOf(text), Valid: true}
	var hidden map[string]string
	if report.Raw, err = Masked(text); err != nil {
		report.Raw, hidden = e.Config.maskBroken(text)
	}
	// The values go with the hash, also in the moment before an edit on disk is in force.
	shown, err := e.load(text)
	if err != nil {
		said := err.Error()
		for mask, value := range hidden {
			if len(value) >= shortestHidden {
				said = strings.ReplaceAll(said, value, mask)
			}
		}
		report.Valid, shown = false, e.Config
		for line := range strings.SplitSeq(e.Redact(said), "\n") {
			report.Issues = append(report.Issues, Issue{line})
		}
	}
	report.Config, err = codec.Marshal(shown.Unexpanded())
	return report, err
}

// load reads no config that is in force again, since that would run the commands of its secrets
// each time that a page looks.
func (e Editor) load(text string) (*Config, error) {
	same := e.Config.Files[e.path()] == text
	for file, inForce := range e.Config.Files {
		now, err := textfile.Read(file)
		same = same && err == nil && now == inForce
	}
	if same {
		return e.Config, nil
	}
	return Check(e.Config.Home, e.Config.Vars.Environ(), text)
}

func (e Editor) write(edit func(text, raw string) (string, error)) func(context.Context, rpc.Caller, Write) (Applied, error) {
	return func(_ context.Context, caller rpc.Caller, p Write) (Applied, error) {
		return e.revise(caller, func(text string) (string, error) {
			if p.BaseHash != "" && p.BaseHash != hashOf(text) {
				return "", errors.New("the config has changed since you read it; get it again, and repeat your edit")
			} else if strings.TrimSpace(p.Raw) == "" {
				return "", errors.New("raw is empty; send JSON5 in it")
			}
			return edit(text, textfile.Decode([]byte(p.Raw)))
		})
	}
}
