package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/creack/pty"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/safety/sandbox"
	"github.com/chela-agent/chela/internal/tool"
	"github.com/chela-agent/chela/internal/tools/shell/screen"
)

// A process is a command that can be watched and typed to while it runs.
type process struct {
	*launch
	id      string
	started time.Time
	kill    context.CancelCauseFunc
	input   *os.File
	log     *jobLog
	// typing is held by the one write that may wait for the command to read.
	typing sync.Mutex

	// done closes when all that the command started has ended. Then these are set.
	done  chan struct{}
	ended time.Time
	err   error

	// These are guarded by the lock of [Jobs].
	// watchers counts the calls that will report the end themselves.
	watchers int
	// reported says that the session has heard of the end, or will.
	reported bool
	// asked has the refusals that the owner has been asked about.
	asked []tool.Need
}

var errKilled = errors.New("killed")

// start starts a command that lives until its timeout, whatever becomes of its turn.
func (s *shell) start(l *launch) (*process, error) {
	p := &process{launch: l, started: time.Now(), log: newJobLog(min(s.OutputBytes, maxLogBytes), l.PTY), done: make(chan struct{})}
	theirs, err := p.connect()
	if err != nil {
		return nil, err
	}
	ctx, stopClock := l.limit(context.Background())
	ctx, p.kill = context.WithCancelCause(ctx)
	running, err := s.Sandbox.Start(ctx, l.command)
	err = errors.Join(err, theirs.Close())
	if running == nil {
		stopClock()
		return nil, errors.Join(err, p.input.Close())
	}
	go func() {
		defer close(p.done)
		defer stopClock()
		p.err = l.finish(p.wait(running))
		p.log.end()
		p.ended = time.Now()
	}()
	return p, nil
}

// connect gives the command a pipe or a terminal, and returns the command's end of it.
func (p *process) connect() (theirs *os.File, err error) {
	c := &p.command
	if !p.PTY {
		theirs, p.input, err = os.Pipe()
		c.Stdin, c.Stdout, c.Stderr = theirs, p.log, p.log
		return theirs, err
	}
	if p.input, theirs, err = pty.Open(); err != nil {
		return nil, fmt.Errorf("this host gives no terminal (%w); run the command without pty", err)
	}
	// If this fails, programs assume a size.
	_ = pty.Setsize(p.input, &pty.Winsize{Rows: screen.Rows, Cols: screen.Columns})
	c.Stdin, c.Stdout, c.Stderr, c.Terminal = theirs, theirs, theirs, true
	return theirs, nil
}

func (p *process) wait(running *sandbox.Process) error {
	defer p.input.Close()
	if !p.PTY {
		return running.Wait()
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		// Reading a terminal always ends with an error.
		_, _ = io.Copy(p.log, p.input)
	}()
	err := running.Wait()
	select {
	case <-drained:
	case <-time.After(5 * time.Second):
		// A process that escaped still holds the terminal.
	}
	return err
}

func (p *process) over() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *process) state() string {
	switch {
	case !p.over():
		return "running for " + time.Since(p.started).Round(time.Second).String()
	case p.err == nil:
		return "ended with exit status 0 after " + p.ended.Sub(p.started).Round(time.Second).String()
	case errors.Is(p.err, errKilled):
		return "killed"
	default:
		return "ended: " + p.err.Error()
	}
}

func (p *process) title() string {
	return fmt.Sprintf("Job %s (%s)", p.id, textfile.Excerpt(p.Command, 120))
}

const inputTimeout = 5 * time.Second

// send types data, and then ends the input if asked to.
func (p *process) send(ctx context.Context, data string, eof bool) error {
	if p.over() {
		return fmt.Errorf("the job is over (%s), so it takes no input", p.state())
	}
	if !p.typing.TryLock() {
		return errors.New("the job has not yet read its earlier input; poll it")
	}
	if eof && p.PTY {
		// In a terminal, the first end-of-file only flushes an unfinished line.
		if data != "" && data[len(data)-1] != '\n' && data[len(data)-1] != '\r' {
			data += "\x04"
		}
		data += "\x04"
	}
	sent := make(chan error, 1)
	go func() {
		_, err := p.input.WriteString(data)
		if err == nil && eof && !p.PTY {
			err = p.input.Close()
		}
		p.typing.Unlock()
		sent <- err
	}()
	select {
	case err := <-sent:
		if err != nil {
			return errors.New("the job's input is closed; poll it")
		}
		return nil
	case <-time.After(inputTimeout):
		return errors.New("the job is not reading; the rest of this input waits for it, so do not send it again")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
