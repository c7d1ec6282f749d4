package service

import (
	"context"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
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
  <key>ProgramArguments</key><array>%s<string>gateway</string><string>--quiet</string></array>
  <key>EnvironmentVariables</key><dict><key>CHELA_HOME</key>%s<key>PATH</key>%s</dict>
  <key>StandardErrorPath</key>%s
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>%.0f</integer>
</dict>
</plist>
`, plistString(l.label), plistString(l.Program), plistString(l.Home), plistString(l.Path),
		plistString(filepath.Join(l.Home, "logs", "stderr.log")), l.StopTimeout.Seconds())
}

func plistString(text string) string { return "<string>" + html.EscapeString(text) + "</string>" }

func domain() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func (l launchd) target() string { return domain() + "/" + l.label }

func (l launchd) enable() [][]string { return [][]string{{"launchctl", "enable", l.target()}} }

func (l launchd) disable() [][]string { return nil }

const unloaded = "not loaded"

func (l launchd) start(ctx context.Context) [][]string {
	if l.state(ctx) == unloaded {
		return [][]string{{"launchctl", "bootstrap", domain(), l.file()}}
	}
	return [][]string{{"launchctl", "kickstart", l.target()}}
}

// A job that is kept alive stays down only if it is unloaded.
func (l launchd) stop(ctx context.Context) [][]string {
	if l.state(ctx) == unloaded {
		return nil
	}
	return [][]string{{"launchctl", "bootout", l.target()}}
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
