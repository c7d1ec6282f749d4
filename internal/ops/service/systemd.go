package service

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

type systemd struct {
	Options
	unit string
}

func (s systemd) file() string {
	return filepath.Join(cmp.Or(s.ConfigHome, filepath.Join(s.UserHome, ".config")), "systemd", "user", s.unit)
}

// Delegate gives the sandbox a cgroup for its limits. With KillMode=mixed a stop reaches
// only the gateway, so that running commands can finish, and with OOMPolicy=continue a
// command that passes its limit does not take the gateway along.
func (s systemd) definition() string {
	return fmt.Sprintf(`[Unit]
Description=Chela
StartLimitIntervalSec=0

[Service]
%s
Environment=%s
Environment=%s
Restart=always
RestartSec=5
TimeoutStopSec=%.0f
KillMode=mixed
OOMPolicy=continue
Delegate=yes

[Install]
WantedBy=default.target
`, systemdProgram(s.Options), systemdQuote("CHELA_HOME="+s.Home), systemdQuote("PATH="+s.Path), s.StopTimeout.Seconds())
}

func systemdProgram(o Options) string {
	return "ExecStart=" + systemdQuote(o.Program) + " " + o.command()
}

func systemdQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

func systemctl(words ...string) []string { return append([]string{"systemctl", "--user"}, words...) }

func (s systemd) enable() [][]string {
	return [][]string{systemctl("daemon-reload"), systemctl("enable", s.unit)}
}

func (s systemd) disable() [][]string { return [][]string{systemctl("disable", s.unit)} }

func (s systemd) start(ctx context.Context) error { return runAll(ctx, systemctl("start", s.unit)) }

func (s systemd) stop(ctx context.Context) error { return runAll(ctx, systemctl("stop", s.unit)) }

func (s systemd) state(ctx context.Context) string {
	out, err := run(ctx, systemctl("is-active", s.unit)...)
	// The command fails for every state but "active", and still prints the state.
	return cmp.Or(out, fmt.Sprint(err))
}

func (s systemd) advice(ctx context.Context) string {
	if out, _ := run(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger"); out == "Linger=no" {
		return "The service stops when you log out. Run `loginctl enable-linger` to have it run from boot."
	}
	return ""
}
