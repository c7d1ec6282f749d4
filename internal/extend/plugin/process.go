package plugin

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/procgroup"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// built is the sidecar, as `make typescript` compiles it.
//
//go:embed built
var built embed.FS

const connectTimeout = 20 * time.Second

// unpack writes the sidecar's files, and returns its program.
func unpack(dir string) (string, error) {
	err := errors.Join(os.MkdirAll(dir, 0o700), textfile.Write(filepath.Join(dir, "package.json"), []byte(`{"type":"module"}`)))
	files, _ := fs.ReadDir(built, "built") // The folder is embedded, so this cannot fail.
	for _, file := range files {
		data, _ := built.ReadFile("built/" + file.Name())
		err = errors.Join(err, textfile.Write(filepath.Join(dir, file.Name()), data))
	}
	return filepath.Join(dir, "main.js"), err
}

// runProcess starts a sidecar, calls use once it has dialled in, and then ends it. use's
// context ends if the process does.
func (h *Host) runProcess(ctx context.Context, use func(context.Context, net.Conn, *bufio.Scanner) error) error {
	node, err := exec.LookPath(cmp.Or(h.Node, "node"))
	if err != nil {
		return fmt.Errorf("plugins need Node.js 20.17 or later; install it, or set plugins.node: %w", err)
	}
	program, err := unpack(filepath.Join(h.Home, Folder, ".sidecar"))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	secret, output := rand.Text(), &logLines{log: h.Log}
	cmd := procgroup.Command(ctx, node, "--disable-warning=ExperimentalWarning", program)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = filepath.Dir(program), output, output, time.Second
	cmd.Env = append([]string{"OPENCLAW_STATE_DIR=" + h.stateDir()}, h.Env...)
	cmd.Stdin = strings.NewReader(fmt.Sprintln(listener.Addr().(*net.TCPAddr).Port, secret))
	// The sidecar exits by itself when its connection closes, unless it hangs.
	if err := cmd.StartBestEffort(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		end(fmt.Errorf("the plugins' process has ended: %w", cmp.Or(cmd.Wait(), errors.New("exit status 0"))))
	}()
	defer func() { end(nil); <-exited }()
	conn, lines, err := accept(ctx, listener, secret)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return use(ctx, conn, lines)
}

// accept returns the one connection that knows the secret, and takes no other after it.
func accept(ctx context.Context, listener net.Listener, secret string) (net.Conn, *bufio.Scanner, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, nil, fmt.Errorf("the plugins' process did not connect within %s", connectTimeout)
		}
		given := make([]byte, len(secret)+1)
		_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
		if _, err := io.ReadFull(conn, given); err == nil && subtle.ConstantTimeCompare(given, []byte(secret+"\n")) == 1 {
			lines := bufio.NewScanner(conn)
			lines.Buffer(nil, maxLine)
			return conn, lines, conn.SetReadDeadline(time.Time{})
		}
		_ = conn.Close()
	}
}

// logLines logs what plugins print.
type logLines struct{ log *slog.Logger }

func (l *logLines) Write(p []byte) (int, error) {
	l.log.Info("a plugin printed", "text", textfile.Head(strings.TrimSpace(string(p)), 4000))
	return len(p), nil
}
