package builtin

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/data/memory/encoder"
	"github.com/chela-agent/chela/internal/llm"
)

const (
	// stepLimit is how long it may take to load, or for one text.
	stepLimit = time.Minute
	// restartPause is how long a child that has failed is not started again.
	restartPause = time.Minute
)

var (
	errIdle   = errors.New("it was not in use")
	errClosed = errors.New("it has been shut down")
	errStuck  = errors.New("it takes too long")
)

// A Model is an [llm.Embedder] whose child starts when it is needed, and ends when it is idle.
type Model struct {
	Files
	// idleLimit is how long the child outlasts its last use.
	idleLimit time.Duration
	// run is the life of a child, which reads from in and writes to out.
	run func(ctx context.Context, in io.Reader, out io.Writer) error

	mu      sync.Mutex
	current *process
	closed  bool
}

// A process is one child.
type process struct {
	// loaded closes when it takes jobs, and ended when it is gone. Then err says why, and endedAt when.
	loaded, ended chan struct{}
	err           error
	endedAt       time.Time
	jobs          chan job
	stop          context.CancelCauseFunc
	idleLimit     time.Duration
}

// A job is a text, whose vector goes to a channel with room for it.
type job struct {
	text   string
	vector chan []float32
}

// New returns a model that is not running.
func New(files Files, idleLimit time.Duration) *Model {
	return &Model{Files: files, idleLimit: idleLimit, run: func(ctx context.Context, in io.Reader, out io.Writer) error {
		var said strings.Builder
		cmd := child.Command(ctx, files.Dir)
		cmd.Stdout, cmd.Stderr = out, &said
		// With in as its Stdin, Run would wait for more input to a child that has died.
		pipe, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go io.Copy(pipe, in) //nolint:errcheck // Run reports why the child takes no more.
		if err = cmd.Run(); said.Len() > 0 {
			return errors.New(textfile.Excerpt(strings.TrimSpace(said.String()), 300))
		}
		return err
	}}
}

// Info implements [llm.Embedder].
func (*Model) Info() llm.Info { return llm.Info{Author: llm.Author{Provider: "builtin", Model: Name}} }

// Space implements [llm.Embedder].
func (*Model) Space() string { return Name + "@" + revision }

// Ready reports whether the model is loaded. If not, it begins to load, and nothing waits for that.
func (m *Model) Ready() bool {
	p := m.process()
	return isClosed(p.loaded) && !isClosed(p.ended)
}

// Embed implements [llm.Embedder]. It waits for the model to load. Callers take turns text by
// text, so a query does not wait for a batch of passages.
func (m *Model) Embed(ctx context.Context, _ llm.Purpose, texts []string) (result llm.Embeddings, err error) {
	for len(result.Vectors) < len(texts) {
		p, j := m.process(), job{textfile.Head(texts[len(result.Vectors)], maxTextBytes), make(chan []float32, 1)}
		for jobs, waiting := p.jobs, true; waiting; {
			select {
			case jobs <- j:
				jobs = nil
			case vector := <-j.vector:
				result.Vectors, waiting = append(result.Vectors, vector), false
			case <-p.ended:
				if !errors.Is(p.err, errIdle) {
					return result, fmt.Errorf("the model in %s has stopped: %w; `chela memory install` repairs its files", m.Dir, p.err)
				}
				waiting = false
			case <-ctx.Done():
				return result, context.Cause(ctx)
			}
		}
	}
	return result, nil
}

// Close ends the child for good.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	if p := m.current; p != nil {
		p.stop(errClosed)
		<-p.ended
	}
	return nil
}

// process returns the child, and starts one if none runs and none has just failed.
func (m *Model) process() *process {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.current; p != nil && (!isClosed(p.ended) || !errors.Is(p.err, errIdle) && time.Since(p.endedAt) < restartPause) {
		return p
	}
	ctx, stop := context.WithCancelCause(context.Background())
	if m.closed {
		stop(errClosed)
	}
	m.current = &process{loaded: make(chan struct{}), ended: make(chan struct{}), jobs: make(chan job), stop: stop, idleLimit: m.idleLimit}
	go m.current.live(ctx, m.run)
	return m.current
}

func (p *process) live(ctx context.Context, run func(context.Context, io.Reader, io.Writer) error) {
	in, texts := io.Pipe()
	vectors, out := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() { p.stop(cmp.Or(run(ctx, in, out), io.ErrUnexpectedEOF)) })
	context.AfterFunc(ctx, func() { _, _ = in.Close(), out.Close() })
	p.stop(p.work(ctx, texts, vectors))
	running.Wait()
	p.err, p.endedAt = context.Cause(ctx), time.Now()
	close(p.ended)
}

// work hands jobs to the child until it is idle or fails.
func (p *process) work(ctx context.Context, texts io.Writer, vectors io.Reader) error {
	watchdog := time.AfterFunc(stepLimit, func() { p.stop(errStuck) })
	defer watchdog.Stop()
	if _, err := io.ReadFull(vectors, make([]byte, 1)); err != nil {
		return err
	}
	close(p.loaded)
	for {
		watchdog.Stop()
		select {
		case j := <-p.jobs:
			watchdog.Reset(stepLimit)
			if _, err := texts.Write(append(binary.LittleEndian.AppendUint16(nil, uint16(len(j.text))), j.text...)); err != nil {
				return err
			}
			vector := make([]float32, encoder.Dimensions)
			if err := binary.Read(vectors, binary.LittleEndian, vector); err != nil {
				return err
			}
			j.vector <- vector
		case <-time.After(p.idleLimit):
			return errIdle
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
