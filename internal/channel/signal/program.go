package signal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/procgroup"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
)

// keepFiles is how long signal-cli's copy of an attachment waits for its turn, which makes Chela's own.
const keepFiles = 7 * 24 * time.Hour

// A program is a signal-cli that runs while the bot listens. It has no port and no socket, as its
// daemon asks nobody for a password: calls go to its input, and its output is a [journal].
type program struct {
	name, number string
	host         setting.Host
	// folder is Chela's, and data is signal-cli's, which is the same unless the config names another.
	folder, data string
	log          *slog.Logger
	running      atomic.Pointer[process]
	lastID       atomic.Int64
}

// path finds the program as a shell with the config's PATH would.
func (p *program) path() (string, error) {
	places := []string{p.name}
	if !filepath.IsAbs(p.name) {
		places = nil
		for _, dir := range filepath.SplitList(p.host.CommandPath()) {
			places = append(places, filepath.Join(dir, p.name))
		}
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", chat.ElsewhereError(fmt.Sprintf("there is no program %s; install signal-cli as docs/channels/signal.md says, or set channels.signal.cliPath", p.name))
}

// command returns signal-cli with some arguments, and the end of what it will have logged.
func (p *program) command(ctx context.Context, args ...string) (*procgroup.Cmd, *lastWords, error) {
	path, err := p.path()
	if err == nil {
		err = os.MkdirAll(p.folder, 0o700)
	}
	if err != nil {
		return nil, nil, err
	}
	cmd, logged := procgroup.Command(ctx, append([]string{path, "--config", p.data}, args...)...), &lastWords{}
	// Java takes the encoding of its input and output from the locale.
	cmd.Env = []string{"PATH=" + p.host.CommandPath(), "LC_ALL=C.UTF-8"}
	for _, name := range []string{"HOME", "TMPDIR", "JAVA_HOME", "JAVA_OPTS", "SIGNAL_CLI_OPTS"} {
		if value := p.host.Vars.Get(name); value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Stderr, cmd.WaitDelay = logged, time.Second
	return cmd, logged, nil
}

// lastWords keeps the end of a program's log, which says why it has stopped.
type lastWords struct {
	mu   sync.Mutex
	text string
}

func (w *lastWords) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = textfile.Tail(w.text+string(data), 500)
	return len(data), nil
}

func (w *lastWords) explain(exit error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := fmt.Errorf("signal-cli has ended (%w): %s", cmp.Or(exit, errors.New("exit status 0")), strings.Join(strings.Fields(w.text), " "))
	if strings.Contains(w.text, "is not registered") || strings.Contains(w.text, "Authorization failed") {
		return fmt.Errorf("%w; see \"Linking again\" in docs/channels/signal.md", err)
	}
	return err
}

// linked reports whether signal-cli has the number. It reads the list itself, since a second
// signal-cli would wait for the one that a gateway runs.
func (p *program) linked() (bool, error) {
	data, err := os.ReadFile(filepath.Join(p.data, "data", "accounts.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	type account struct {
		Number string `json:"number"`
	}
	var list struct {
		Accounts []account `json:"accounts"`
	}
	if err == nil {
		err = codec.Unmarshal(data, &list)
	}
	return slices.Contains(list.Accounts, account{p.number}), err
}

func (p *program) requireLinked() error {
	linked, err := p.linked()
	if err == nil && !linked {
		return chat.ElsewhereError(fmt.Sprintf("%s is not linked in %s; run `chela channels add signal`, or set channels.signal.configPath", p.number, p.data))
	}
	return err
}

func (p *program) check(ctx context.Context) error {
	cmd, logged, err := p.command(ctx, "--version")
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if err := cmd.Wait(); err != nil {
		return logged.explain(err)
	}
	return p.requireLinked()
}

func (p *program) open(_ context.Context, id string) (io.ReadCloser, error) {
	file, err := os.OpenInRoot(filepath.Join(p.data, "attachments"), id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("signal-cli does not have the file; have it sent again")
	}
	return file, err
}

// sweep removes old attachments, which signal-cli downloads from anyone and keeps for ever. It
// leaves a folder alone that is not Chela's.
func (p *program) sweep() {
	if p.data != p.folder {
		return
	}
	dir := filepath.Join(p.data, "attachments")
	files, _ := os.ReadDir(dir) // The first attachment makes the folder.
	for _, file := range files {
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > keepFiles {
			if err := os.Remove(filepath.Join(dir, file.Name())); err != nil {
				p.log.Warn("cannot remove an old Signal attachment", "error", err)
			}
		}
	}
}
