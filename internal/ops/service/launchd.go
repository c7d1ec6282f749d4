package service

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
)

type launchd struct {
	Options
	label string
}

func (l launchd) file() string {
	return filepath.Join(l.UserHome, "Library", "LaunchAgents", l.label+".plist")
}

// Nothing rotates the file that takes standard error, so the log is kept out of it.
func (l launchd) definition() string {
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>%s
  <key>ProgramArguments</key><array>%s%s<string>--quiet</string></array>
  <key>EnvironmentVariables</key><dict><key>CHELA_HOME</key>%s<key>PATH</key>%s</dict>
  <key>StandardErrorPath</key>%s
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>%.0f</integer>
</dict>
</plist>
`, plistString(l.label), plistString(l.Program), plistString(l.command()), plistString(l.Home), plistString(l.Path),
		plistString(filepath.Join(l.Home, "logs", "stderr.log")), l.StopTimeout.Seconds())
}

func plistString(text string) string { return "<string>" + html.EscapeString(text) + "</string>" }

func domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func (l launchd) target() string { return domain() + "/" + l.label }

func (l launchd) enable() [][]string { return [][]string{{"launchctl", "enable", l.target()}} }

func (l launchd) disable() [][]string { return nil }

// Two states of a job. The second is launchd's word for one that it is ending.
const unloaded, ending = "not loaded", "SIGTERMed"

// The exit codes of launchctl for a label that is still leaving its domain.
const bootstrapTooSoon, bootoutInProgress = 5, 36

const (
	bootstrapTries = 5
	pollPause      = 250 * time.Millisecond
	// maxUnloadWait is only a backstop: launchd kills a job at its ExitTimeOut.
	maxUnloadWait = 15 * time.Minute
)

func (l launchd) start(ctx context.Context) error {
	for try := 1; ; try++ {
		state, err := l.waitWhile(ctx, func(state string) bool { return state == ending })
		if err != nil {
			return err
		}
		if state != unloaded {
			return runAll(ctx, []string{"launchctl", "kickstart", l.target()})
		}
		err = runAll(ctx, []string{"launchctl", "bootstrap", domain(), l.file()})
		if exitCode(err) != bootstrapTooSoon || try == bootstrapTries {
			return err
		}
		if err := backoff.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

// A job that is kept alive stays down only if it is unloaded. Its label outlives the
// command that asks for that, and cannot be loaded again until it has gone.
func (l launchd) stop(ctx context.Context) error {
	if l.state(ctx) == unloaded {
		return ctx.Err()
	}
	if err := runAll(ctx, []string{"launchctl", "bootout", l.target()}); err != nil && exitCode(err) != bootoutInProgress {
		return err
	}
	_, err := l.waitWhile(ctx, func(state string) bool { return state != unloaded })
	return err
}

// waitWhile returns the job's first state that is not one to wait in.
func (l launchd) waitWhile(ctx context.Context, waiting func(state string) bool) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxUnloadWait,
		fmt.Errorf("launchd has not ended the service; `launchctl print %s` shows how it stands", l.target()))
	defer cancel()
	for {
		if state := l.state(ctx); !waiting(state) {
			return state, context.Cause(ctx)
		}
		if err := backoff.Sleep(ctx, pollPause); err != nil {
			return "", err
		}
	}
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

func (l launchd) state(ctx context.Context) string {
	out, err := run(ctx, "launchctl", "print", l.target())
	if err != nil {
		return unloaded
	}
	_, rest, _ := strings.Cut(out, "state = ")
	state, _, _ := strings.Cut(rest, "\n")
	return state
}

func (l launchd) advice(context.Context) string { return "" }
