package nodehost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/machine/wire"
)

const notifyTimeout, maxNotificationBytes = 20 * time.Second, 4000

// findNotifier returns the program that shows notifications, or "" if the machine has none.
func (h *Host) findNotifier() string {
	if runtime.GOOS == "darwin" {
		return "/usr/bin/osascript"
	}
	for _, dir := range filepath.SplitList(h.CommandPath()) {
		if program, err := exec.LookPath(filepath.Join(dir, "notify-send")); err == nil && filepath.IsAbs(program) {
			return program
		}
	}
	return ""
}

// notifierArgs passes the text as arguments, which are no script, option, escape or markup.
func notifierArgs(system string, n wire.Notification) []string {
	title := cmp.Or(n.Title, "Chela")
	if system == "darwin" {
		return []string{"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run", "--", title, n.Body}
	}
	return []string{"--app-name=Chela", "--", title, strings.NewReplacer(`\`, `\\`, "&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.Body)}
}

func (h *Host) notify(ctx context.Context, n wire.Notification) (shown struct{}, err error) {
	if text := n.Title + n.Body; len(text) > maxNotificationBytes || strings.Contains(text, "\x00") || strings.TrimSpace(text) == "" {
		return shown, errors.New("a notification has a title or a body, of up to 4000 bytes and without a NUL")
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, h.notifier, notifierArgs(runtime.GOOS, n)...)
	cmd.Env, cmd.WaitDelay = h.Vars.Environ(), time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return shown, fmt.Errorf("the notification was not shown (%w); somebody must be logged in at the machine's desktop. %s", err, textfile.Excerpt(string(out), 300))
	}
	return shown, nil
}
