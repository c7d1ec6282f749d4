package signal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/jsonrpc"
	"github.com/chela-agent/chela/internal/chat"
)

const (
	// exitGrace is how long signal-cli gets to finish its calls once its input is closed.
	exitGrace = 3 * time.Second
	// maxJournalBytes is the size past which signal-cli is started anew, so that the file can be emptied.
	maxJournalBytes = 64 << 20
	sweepPause      = 24 * time.Hour
)

// A process is one run of a [program].
type process struct {
	input *os.File
	// exited is closed when the process is gone, and finished once its last answer has been read.
	exited, finished chan struct{}
	exit             error
	// waiting holds a channel for the answer to each open call, by id.
	waiting sync.Map
}

func (p *program) call(ctx context.Context, method string, with params, result any) error {
	run := p.running.Load()
	if run == nil {
		return &chat.RetryError{Err: errors.New("signal-cli is not running; the gateway starts it")}
	}
	ctx, cancel := context.WithTimeout(ctx, with.timeout())
	defer cancel()
	id, answers := p.lastID.Add(1), make(chan *jsonrpc.Frame, 1)
	call, err := encodeCall(id, method, with)
	if err != nil {
		return &chat.PermanentError{Err: err}
	}
	run.waiting.Store(id, answers)
	defer run.waiting.Delete(id)
	written := make(chan error, 1)
	// A write to a file is whole, also beside others. It ends with the process at the latest.
	go func() {
		_, err := run.input.Write(append(call, '\n'))
		written <- err
	}()
	for {
		select {
		case err := <-written:
			if err != nil {
				return &chat.RetryError{Err: fmt.Errorf("signal-cli is stopping: %w", err)}
			}
		case answer := <-answers:
			return decodeAnswer(answer, result)
		case <-run.finished:
			if len(answers) == 0 {
				return errors.New("signal-cli has ended without an answer")
			}
		case <-ctx.Done():
			return fmt.Errorf("signal-cli has not answered: %w", ctx.Err())
		}
	}
}

// listen first takes what the last process has left in the journal. While none runs, messages wait at Signal.
func (p *program) listen(ctx context.Context, prepare func(context.Context), take func(context.Context, *event) error) error {
	if err := p.requireLinked(); err != nil {
		return err
	}
	j, err := openJournal(filepath.Join(p.folder, p.number+".journal"))
	if err != nil {
		return err
	}
	defer j.close()
	var run *process
	readOn := func() error {
		return j.read(func(line []byte) error { return p.dispatch(context.WithoutCancel(ctx), run, line, take) })
	}
	if err := readOn(); err != nil {
		return err
	}
	cutOff, err := j.empty()
	if err != nil {
		return err
	} else if cutOff {
		p.log.Error("signal-cli was stopped as it wrote a line, so a Signal message may be lost")
	}
	p.sweep()
	run, stop, err := p.start(j.output)
	if err != nil {
		return err
	}
	subscribed := make(chan error, 1)
	var subscribing sync.WaitGroup
	defer subscribing.Wait()
	defer close(run.finished)
	subscribing.Go(func() {
		prepare(ctx)
		subscribed <- p.call(ctx, "subscribeReceive", params{}, nil)
	})
	err = p.follow(ctx, j, run, subscribed, readOn)
	stop()
	// The answers to the last calls have come meanwhile. What cannot be stored stays in the journal.
	_ = readOn()
	return err
}

// follow reads the journal as it grows, until the process has to end.
func (p *program) follow(ctx context.Context, j *journal, run *process, subscribed <-chan error, readOn func() error) (err error) {
	sweeps := time.NewTicker(sweepPause)
	defer sweeps.Stop()
	for err == nil {
		select {
		case <-j.watcher.Events:
			err = readOn()
		case err = <-j.watcher.Errors:
		case err = <-subscribed:
		case <-sweeps.C:
			p.sweep()
			if j.offset > maxJournalBytes {
				err = errors.New("signal-cli is due to be started anew")
			}
		case <-run.exited:
			err = run.exit
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if _, declined := errors.AsType[*chat.RetryError](err); declined {
		// A call was not taken, as the process is ending. Its log says why.
		select {
		case <-run.exited:
			return run.exit
		case <-time.After(exitGrace):
		}
	}
	return err
}

// start runs signal-cli, which takes no message from Signal before it is asked to.
func (p *program) start(output *os.File) (run *process, stop func(), err error) {
	cmd, logged, err := p.command(context.Background(), "--account", p.number,
		"jsonRpc", "--receive-mode", "manual", "--ignore-stories")
	if err != nil {
		return nil, nil, err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = theirs.Close() }()
	cmd.Stdin, cmd.Stdout = theirs, output
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, ours.Close())
	}
	run = &process{input: ours, exited: make(chan struct{}), finished: make(chan struct{})}
	go func() {
		run.exit = logged.explain(cmd.Wait())
		close(run.exited)
	}()
	p.running.Store(run)
	return run, func() {
		p.running.Store(nil)
		_ = ours.Close()
		defer time.AfterFunc(exitGrace, cmd.Kill).Stop()
		<-run.exited
	}, nil
}

// dispatch handles a line of signal-cli's output. run is nil for the lines of an earlier process.
func (p *program) dispatch(ctx context.Context, run *process, line []byte, take func(context.Context, *event) error) error {
	var frame jsonrpc.Frame
	var notice struct {
		Result event `json:"result"`
	}
	err := codec.Unmarshal(line, &frame)
	if err == nil && frame.Method == "receive" {
		err = codec.Unmarshal(frame.Params, &notice)
	}
	switch {
	case err != nil:
		p.log.Error("a line of signal-cli cannot be read, and is lost", "error", err)
	case frame.Method == "receive":
		return take(ctx, &notice.Result)
	case run != nil:
		if answers, ok := run.waiting.LoadAndDelete(callID(&frame)); ok {
			answers.(chan *jsonrpc.Frame) <- &frame
		}
	}
	return nil
}
