package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/leash"
	"github.com/chela-agent/chela/internal/base/textfile"
)

const (
	// grace is how long a server gets to end by itself.
	grace = time.Second
	// maxMessage is the longest line that a child may write.
	maxMessage = 16 << 20
	maxRemarks = 4096
)

// A child is a server's process, with all that it starts.
type child struct {
	stdin, stdout, lead *os.File
	exited              chan struct{}
	// exit is how it ended, once exited is closed.
	exit error
	stop func()

	mu sync.Mutex
	// remarks is the end of what it wrote besides messages.
	remarks string
}

func startChild(s Settings) (*child, error) {
	c := &child{exited: make(chan struct{})}
	collar, lead, err1 := os.Pipe()
	input, stdin, err2 := os.Pipe()
	stdout, output, err3 := os.Pipe()
	stderr, complaints, err4 := os.Pipe()
	defer closeAll(collar, input, output, complaints)
	cmd, err := leash.Command(collar, s.Argv...)
	if err = errors.Join(err, err1, err2, err3, err4); err == nil {
		cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Dir, append([]string{}, s.Env...), input, output, complaints
		if _, err = os.Stat(s.Dir); err == nil {
			err = cmd.Start()
		}
	}
	if err != nil {
		closeAll(lead, stdin, stdout, stderr)
		return nil, fmt.Errorf("cannot start %s: %w; check its command and cwd", s.Argv[0], err)
	}
	c.stdin, c.stdout, c.lead = stdin, stdout, lead
	c.stop = sync.OnceFunc(c.end)
	var reading sync.WaitGroup
	reading.Go(func() { _, _ = io.Copy(c, stderr) })
	go func() {
		c.exit = cmd.Wait()
		closeAll(lead) // which takes along what it started
		// One that has left the group may still hold the pipes.
		_, _ = stderr.SetReadDeadline(time.Now().Add(grace)), stdout.SetReadDeadline(time.Now().Add(grace))
		reading.Wait()
		closeAll(stderr)
		close(c.exited)
	}()
	return c, nil
}

func closeAll(pipes ...*os.File) {
	for _, pipe := range pipes {
		_ = pipe.Close() // it may be closed already
	}
}

func (c *child) end() {
	closeAll(c.stdin)
	select {
	case <-c.exited:
	case <-time.After(grace):
		closeAll(c.lead)
		<-c.exited
		c.exit = nil // being killed is not the cause
	}
	closeAll(c.stdout)
}

// Write takes remarks.
func (c *child) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remarks = textfile.Tail(c.remarks+string(p), maxRemarks)
	return len(p), nil
}

// messages returns the child's output without the banners and logs that many servers
// print there.
func (c *child) messages() io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		lines := bufio.NewScanner(c.stdout)
		lines.Buffer(nil, maxMessage)
		for lines.Scan() {
			var frame struct {
				Version string `json:"jsonrpc"`
			}
			to, line := io.Writer(c), bytes.TrimSpace(lines.Bytes())
			if codec.Unmarshal(line, &frame) == nil && frame.Version != "" {
				to = w
			}
			if _, err := fmt.Fprintf(to, "%s\n", line); err != nil {
				break
			}
		}
		_ = w.CloseWithError(lines.Err())
	}()
	return r
}

// explain adds to a cause how the child ended. It must have been stopped.
func (c *child) explain(cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exit != nil {
		cause = fmt.Errorf("its command ended with %w", c.exit)
	}
	// Whole lines only, since half a secret would escape redaction.
	said := c.remarks
	for len(said) > 800 {
		_, said, _ = strings.Cut(said, "\n")
	}
	said = strings.TrimSpace(said)
	if said != "" {
		return fmt.Errorf("%w; it said: %s", cause, said)
	}
	return cause
}
