package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
)

const maxPiped = 1 << 20

// pipedText returns what a pipe or a file holds. It never reads a terminal or other
// device, which could keep it waiting for nothing.
func (e *env) pipedText(in *os.File) (string, error) {
	if info, err := in.Stat(); err != nil || !info.Mode().IsRegular() && info.Mode()&os.ModeNamedPipe == 0 {
		return "", nil
	}
	defer time.AfterFunc(3*time.Second, func() {
		fmt.Fprintln(e.stderr, "Waiting for standard input to end. If none is coming, add </dev/null.")
	}).Stop()
	data, err := io.ReadAll(io.LimitReader(in, maxPiped+1))
	switch text := textfile.Decode(data); {
	case err != nil:
		return "", fmt.Errorf("read standard input: %w", err)
	case len(data) > maxPiped:
		return "", errors.New("standard input is over 1 MiB; put the file in the workspace and name it in the message")
	case strings.ContainsRune(text, 0):
		return "", errors.New("standard input is not text; put the file in the workspace and name it in the message")
	default:
		return text, nil
	}
}
