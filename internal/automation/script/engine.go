package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// An Engine runs JavaScript.
type Engine struct {
	Sandbox *sandbox.Sandbox
	// Time is for computing, and does not count the waits for steps.
	Time        time.Duration
	MemoryBytes int64
}

// A job is what the child is given first. After that it is given each round's results.
type job struct {
	Source string    `json:"source"`
	Input  codec.Raw `json:"input,omitzero"`
	Tools  []string  `json:"tools"`
	// Now and Seed fix the clock and the dice, so that every attempt takes the same path.
	Now         int64  `json:"now"`
	Seed        uint32 `json:"seed"`
	Millis      int64  `json:"millis"`
	MemoryBytes int64  `json:"memoryBytes"`
}

// A report is what the child says when it can go no further.
type report struct {
	Steps []Step `json:"steps"`
	// Value is the result: a string as it is, and anything else as JSON.
	Value string `json:"value"`
	Error string `json:"error"`
	Log   string `json:"log"`
}

// grace is what a child gets beyond its own limit before it is killed.
const grace = 20 * time.Second

// Run runs source to its end, and returns its value and what it logged.
func (e *Engine) Run(ctx context.Context, h *Host, source string, input codec.Raw) (value, log string, err error) {
	life, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	c, err := e.start(life)
	if err != nil {
		return "", "", fmt.Errorf("cannot start the interpreter: %w", err)
	}
	defer c.close(kill)
	var next any = job{
		Source: source, Input: input, Tools: h.Tools(), Now: h.Turn.Time.UnixMilli(), Seed: crc32.ChecksumIEEE(fmt.Append(nil, h.Turn.Claim.Run, h.Frame.Key)),
		Millis: e.Time.Milliseconds(), MemoryBytes: e.MemoryBytes,
	}
	for {
		watchdog := time.AfterFunc(e.Time+grace, func() { kill(errors.New("the script did not answer, and was killed")) })
		r, err := c.exchange(next)
		watchdog.Stop()
		if err != nil {
			return "", "", cmp.Or(context.Cause(life), errors.New("the script's process died, most likely for lack of memory"))
		}
		if r.Error != "" {
			return "", r.Log, errors.New(r.Error)
		} else if len(r.Steps) == 0 {
			return r.Value, r.Log, nil
		}
		if next, err = h.Round(ctx, r.Steps); err != nil {
			return "", "", err
		}
	}
}

type child struct {
	process  *sandbox.Process
	dir      string
	to, from *os.File
	reports  *jsontext.Decoder
}

// start runs this binary again, with no network and an empty folder. Where the host
// has no sandbox the engine alone confines: it has no files, sockets or modules.
func (e *Engine) start(ctx context.Context) (c *child, err error) {
	argv, err := Role.Argv()
	if err != nil {
		return nil, err
	}
	c = &child{}
	in, to, inErr := os.Pipe()
	from, out, outErr := os.Pipe()
	c.dir, err = os.MkdirTemp("", "chela-script-")
	c.to, c.from, c.reports = to, from, jsontext.NewDecoder(from, jsontext.AllowInvalidUTF8(true))
	if err = errors.Join(err, inErr, outErr); err == nil {
		level, _ := e.Sandbox.Detect()
		c.process, err = e.Sandbox.Start(ctx, sandbox.Command{
			Args: argv, Read: []string{argv[0]}, Workspace: c.dir, Unconfined: level == sandbox.None,
			Stdin: in, Stdout: out, Stderr: io.Discard,
		})
	}
	_, _ = in.Close(), out.Close() // the child has its own
	if err != nil {
		c.close(func(error) {})
	}
	return c, err
}

func (c *child) exchange(v any) (r report, err error) {
	line, err := codec.Marshal(v)
	if err == nil {
		_, err = c.to.Write(append(line, '\n'))
	}
	if err == nil {
		err = json.UnmarshalDecode(c.reports, &r)
	}
	r.Log = strings.TrimSpace(r.Log)
	return r, err
}

func (c *child) close(kill context.CancelCauseFunc) {
	kill(nil)
	if c.process != nil {
		_ = c.process.Wait() // killed, with its work done
	}
	_, _, _ = c.to.Close(), c.from.Close(), os.RemoveAll(c.dir)
}
