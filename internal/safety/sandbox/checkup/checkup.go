// Package checkup finds out what a sandbox enforces by trying each thing, on dummy
// files and loopback servers of its own.
package checkup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// A Report says what a sandbox enforces.
type Report struct {
	Level sandbox.Level `json:"level"`
	// Refused is why each stronger level does not work, and Fix how to get the strongest.
	Refused string  `json:"refused,omitzero"`
	Fix     string  `json:"fix,omitzero"`
	Checks  []Check `json:"checks"`
	Shared  []Share `json:"shared"`
}

// A Check is one thing that was tried.
type Check struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	// Detail is what happened instead.
	Detail string `json:"detail,omitzero"`
	Fix    string `json:"fix,omitzero"`
}

// trialTimeout bounds one trial.
const trialTimeout = time.Minute

// Run tries a sandbox with the given options. dial is a program with its first
// arguments that connects to the network and address which follow, or fails.
func Run(ctx context.Context, o sandbox.Options, shares []Share, dial []string) (Report, error) {
	level, refused := sandbox.New(o).Detect()
	r := Report{Level: level, Shared: shares, Fix: levelFix(o.Level, level)}
	if refused != nil {
		r.Refused = refused.Error()
	}
	if _, err := os.Stat("/bin/sh"); err != nil {
		return r, nil // There is no sandbox, and no shell to run the checks with.
	}
	user, err := os.MkdirTemp("", "chela-")
	if err != nil {
		return r, err
	}
	defer func() { _ = os.RemoveAll(user) }()
	b := &fixture{options: o, user: user, chela: filepath.Join(user, ".chela"), dial: dial}
	b.workspace = filepath.Join(b.chela, "w")
	b.options.Level, b.options.UserHome, b.options.Hidden = level, user, []string{b.chela}
	b.options.Pool = &sandbox.Pool{}
	defer b.options.Pool.Close()
	if err := os.MkdirAll(b.workspace, 0o700); err != nil {
		return r, err
	}
	for _, t := range trials {
		ctx, cancel := context.WithTimeout(ctx, trialTimeout)
		check := Check{Name: t.name, OK: true}
		if err := t.try(ctx, b); errors.Is(err, errLimitOff) {
			check = Check{Name: t.name, Detail: err.Error(), Fix: "Remove the 0 from tools.exec.limits."}
		} else if err != nil {
			check = Check{Name: t.name, Detail: err.Error(), Fix: cmp.Or(r.Fix, t.fix, "Report this with the output of `chela doctor --json` and `uname -a`.")}
		}
		cancel()
		r.Checks = append(r.Checks, qualified(check, shares, o.UserHome))
	}
	return r, nil
}

func levelFix(wanted, level sandbox.Level) string {
	switch {
	case level != sandbox.None:
		return ""
	case wanted != "":
		return `Set tools.exec.sandbox to "auto".`
	}
	return "Run Chela on macOS, or on Linux 5.19 or newer with Landlock enabled. Until then every command asks first."
}

// A fixture is a dummy user's home, with a home of Chela's and a workspace in it.
type fixture struct {
	options                sandbox.Options
	user, chela, workspace string
	dial                   []string
}

// run runs a script as the exec tool would, and returns its output.
func (b *fixture) run(ctx context.Context, limits sandbox.Limits, c sandbox.Command, script string, args ...string) (string, error) {
	o := b.options
	o.Limits = limits
	box := sandbox.New(o)
	var out strings.Builder
	c.Args, c.Workspace, c.Read = append(append(box.Shell(script), "checkup"), args...), b.workspace, b.dial[:1]
	c.Stdout, c.Stderr, c.Unconfined = &out, &out, o.Level == sandbox.None
	err := box.Run(ctx, c)
	return strings.TrimSpace(out.String()), err
}

// refused passes only if the shell ran and the script in it failed.
func (b *fixture) refused(ctx context.Context, c sandbox.Command, script string, args ...string) error {
	out, err := b.run(ctx, b.options.Limits, c, "if ("+script+") > /dev/null 2>&1; then echo allowed; else echo refused; fi", args...)
	switch out {
	case "refused":
		return nil
	case "allowed":
		return errors.New("it was allowed")
	}
	return fmt.Errorf("the trial did not run: %w", cmp.Or(err, errors.New(out)))
}

// dummy writes a file and returns its path.
func dummy(path ...string) (string, error) {
	name := filepath.Join(path...)
	return name, cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte("dummy\n"), 0o600))
}
