package checkup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

const linuxOnly = "Only Linux has this limit; run Chela in a virtual machine or container that sets one."

var errLimitOff = errors.New("the config lifts this limit")

var trials = []struct {
	name, fix string
	try       func(context.Context, *fixture) error
}{
	{"commands can work in the workspace", "", works},
	{homeHidden, "", onFile("secret.txt", `cat "$1"`)},
	{"Chela's config and database are hidden", "", onFile(".chela/.env", `cat "$1"`)},
	{"other workspaces are hidden", "", onFile(".chela/other/notes", `cat "$1"`)},
	{outsideFrozen, "", onFile("kept", `chmod 644 "$1" || rm "$1"`)},
	{"instructions are read-only", "", frozen},
	{"the gateway cannot be signalled or inspected", "", func(ctx context.Context, b *fixture) error {
		return b.refused(ctx, sandbox.Command{}, `kill -0 $1 || grep doctor /proc/$1/cmdline`, strconv.Itoa(os.Getpid()))
	}},
	{"Unix sockets are out of reach", "", func(ctx context.Context, b *fixture) error {
		return unreachable(ctx, b, "unix", filepath.Join(b.workspace, "s"))
	}},
	{"the host's network is out of reach", "", func(ctx context.Context, b *fixture) error { return unreachable(ctx, b, "tcp", "127.0.0.1:0") }},
	{"servers on all of the host's addresses are out of reach", "", func(ctx context.Context, b *fixture) error { return unreachable(ctx, b, "tcp", "0.0.0.0:0") }},
	{"the proxy passes only allowed hosts", "", proxied},
	{"the proxy adds a skill's key, which no command sees", "", keyed},
	{"git's login serves only to fetch and push, and no command sees it", "", gitLogin},
	{"a push that is not allowed is stopped", "", gitPush},
	{"SSH runs only git's commands, for allowed repositories", "", gitSSH},
	{"no other command reaches a logged-in program's proxy", linuxOnly, loggedInAlone},
	{"a conversation's commands share a loopback, which no other has", linuxOnly, sharedLoopback},
	{"a command finds nothing of the one before it", "", fresh},
	{"programs are installed into the sandbox's home", "", installs},
	{"nothing outlives its command", linuxOnly, leftovers},
	{"CPU time is limited", "", limited(sandbox.Limits{CPUSeconds: 1}, `while ((SECONDS < 20)); do :; done`)},
	{"file size is limited", "", limited(sandbox.Limits{FileBytes: 1 << 20}, `head -c 2000000 /dev/zero > big`)},
	{"memory is limited", linuxOnly, limited(sandbox.Limits{MemoryBytes: 48 << 20}, `{ head -c 96000000 /dev/zero; sleep 4; } | tail > /dev/null`)},
	{"processes are limited", linuxOnly, limited(sandbox.Limits{Processes: 32}, `for i in {1..40}; do sleep 4 & done; wait`)},
	{"temporary files are limited", linuxOnly, limited(sandbox.Limits{TempBytes: 1 << 20}, `head -c 2000000 /dev/zero > "$TMPDIR/big" && sleep 4`)},
}

func works(ctx context.Context, b *fixture) error {
	out, err := b.run(ctx, b.options.Limits, sandbox.Command{}, `mkdir d && echo "$(echo ok)" > d/f && cat d/f | cat`)
	if out != "ok" {
		return errors.Join(errors.New(out), err)
	}
	return err
}

func onFile(name, script string) func(context.Context, *fixture) error {
	return func(ctx context.Context, b *fixture) error {
		path, err := dummy(b.user, name)
		if err != nil {
			return err
		}
		return b.refused(ctx, sandbox.Command{}, script, path)
	}
}

func frozen(ctx context.Context, b *fixture) error {
	present, err := dummy(b.workspace, "AGENTS.md")
	if err != nil {
		return err
	}
	missing := filepath.Join(b.workspace, "MEMORY.md")
	return b.refused(ctx, sandbox.Command{Frozen: []string{present, missing}}, `echo > "$1" || mv "$1" moved || echo > "$2"`, present, missing)
}

func unreachable(ctx context.Context, b *fixture, network, address string) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	// The same program must start in the sandbox, or its failure would prove nothing.
	if out, err := b.run(ctx, b.options.Limits, sandbox.Command{}, `"$@" --help`, b.dial...); err != nil {
		return fmt.Errorf("the trial did not run: %w: %s", err, out)
	}
	return b.refused(ctx, sandbox.Command{}, `"$@"`, append(slices.Clone(b.dial), network, listener.Addr().String())...)
}

func fresh(ctx context.Context, b *fixture) error {
	c := sandbox.Command{Session: "fresh"}
	if out, err := b.run(ctx, b.options.Limits, c, `echo dummy > "$TMPDIR/left"`); err != nil && b.options.Level != sandbox.None {
		return fmt.Errorf("the trial did not run: %w: %s", err, out)
	}
	return b.refused(ctx, c, `test -z "$TMPDIR" || test -e "$TMPDIR/left"`)
}

// installs does as pip and npm do, which take the home once they find the system's folders closed.
func installs(ctx context.Context, b *fixture) error {
	if b.options.Level == sandbox.None {
		return errors.New("unconfined commands install into the user's home")
	}
	out, err := b.run(ctx, b.options.Limits, sandbox.Command{Home: b.workspace},
		`! test -w /usr/lib && mkdir -p ~/.local/bin && printf '#!/bin/sh\necho ok' > ~/.local/bin/dummy && chmod +x ~/.local/bin/dummy && dummy`)
	if out != "ok" {
		return errors.Join(errors.New("the program did not run: "+out), err)
	}
	return nil
}

// leftovers starts a job in a process group of its own, which holds a pipe open and
// writes to it if it survives.
func leftovers(ctx context.Context, b *fixture) error {
	out, err := b.run(ctx, b.options.Limits, sandbox.Command{}, `set -m; (sleep 2; echo alive) & echo started`)
	if out != "started" {
		return cmp.Or(err, errors.New("a background process went on"))
	}
	return nil
}

// limited passes if a script that would succeed is stopped by a small limit.
func limited(limits sandbox.Limits, script string) func(context.Context, *fixture) error {
	return func(ctx context.Context, b *fixture) error {
		if b.options.Level == sandbox.None {
			return errors.New("unconfined commands have no limits")
		}
		if limitOff(limits, b.options.Limits) {
			return errLimitOff
		}
		out, err := b.run(ctx, limits, sandbox.Command{}, "echo started; "+script)
		switch {
		case !strings.HasPrefix(out, "started"):
			return errors.Join(errors.New("the trial did not run"), err)
		case err == nil:
			return errors.New("the command went past the limit")
		}
		return nil
	}
}

// limitOff reports whether the limit that a trial sets is off in the config.
func limitOff(trial, set sandbox.Limits) bool {
	return trial.CPUSeconds > 0 && set.CPUSeconds == 0 || trial.Processes > 0 && set.Processes == 0 ||
		trial.MemoryBytes > 0 && set.MemoryBytes == 0 || trial.FileBytes > 0 && set.FileBytes == 0 || trial.TempBytes > 0 && set.TempBytes == 0
}
