package setup

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
	"time"

	"rsc.io/qr"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// The steps of adding an account, which a terminal would print and ask.
type (
	// A Step is all that has been said so far, with a question or a code to scan if one waits.
	Step struct {
		Number   int      `json:"number"`
		Lines    []string `json:"lines"`
		Question string   `json:"question,omitzero"`
		Picture  string   `json:"qrDataUrl,omitzero"`
		Done     bool     `json:"done"`
	}
	// A StepRef names the step that the caller shows, and may answer its question.
	StepRef struct {
		AccountRef
		Number int     `json:"number"`
		Answer *string `json:"answer,omitzero"`
	}
)

const (
	additionTime = 15 * time.Minute
	stepWait     = 20 * time.Second
)

// additions has the last attempt at each account. They outlast a reload, which their own save causes.
type additions struct {
	ctx       context.Context
	mu        sync.Mutex
	byAccount map[AccountRef]*addition
}

type addition struct {
	stop    context.CancelFunc
	answers chan string

	mu   sync.Mutex
	step Step
	err  error
	// changed is closed, and replaced, with each step.
	changed chan struct{}
}

func newAdditions() (*additions, func() error) {
	ctx, stop := context.WithCancel(context.Background())
	return &additions{ctx: ctx, byAccount: map[AccountRef]*addition{}}, func() error {
		stop()
		return nil
	}
}

// start ends an earlier attempt at the same account.
func (all *additions) start(ref AccountRef, add func(context.Context, *channel.Setup) error) *addition {
	ctx, stop := context.WithTimeout(all.ctx, additionTime)
	a := &addition{stop: stop, answers: make(chan string, 1), changed: make(chan struct{})}
	ref.Account = ref.id()
	all.mu.Lock()
	defer all.mu.Unlock()
	if earlier := all.byAccount[ref]; earlier != nil {
		earlier.stop()
	}
	all.byAccount[ref] = a
	go func() {
		defer stop()
		err := add(ctx, a.setup(ctx))
		a.advance(func(s *Step) { s.Done, s.Picture, a.err = true, "", err })
	}()
	return a
}

func (a *addition) setup(ctx context.Context) *channel.Setup {
	return &channel.Setup{
		Values: map[string]string{},
		Say:    func(line string) { a.advance(func(s *Step) { s.Lines = append(slices.Clip(s.Lines), line) }) },
		ShowQR: func(text string) error {
			code, err := qr.Encode(text, qr.L)
			if err == nil {
				a.advance(func(s *Step) { s.Picture = "data:image/png;base64," + base64.StdEncoding.EncodeToString(code.PNG()) })
			}
			return err
		},
		Ask: func(question string) (string, error) {
			a.advance(func(s *Step) { s.Question, s.Picture = strings.TrimSpace(question), "" })
			select {
			case answer := <-a.answers:
				return strings.TrimSpace(answer), nil
			case <-ctx.Done():
				return "", ctx.Err()
			}
		},
	}
}

func (a *addition) advance(change func(*Step)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.step)
	a.step.Number++
	close(a.changed)
	a.changed = make(chan struct{})
}

func (all *additions) next(ctx context.Context, _ rpc.Caller, p StepRef) (Step, error) {
	all.mu.Lock()
	a := all.byAccount[AccountRef{p.Channel, p.id()}]
	all.mu.Unlock()
	if a == nil {
		return Step{}, turn.Notice("That account is not being added. Begin again.")
	}
	a.mu.Lock()
	// An answer counts once, and only for the question that its sender has seen.
	if p.Answer != nil && a.step.Question != "" && a.step.Number == p.Number {
		a.step.Question = ""
		a.answers <- *p.Answer
	}
	a.mu.Unlock()
	return a.await(ctx, p.Number)
}

// await returns a step after the one that is shown, or that one again after a while.
func (a *addition) await(ctx context.Context, shown int) (Step, error) {
	ctx, cancel := context.WithTimeout(ctx, stepWait)
	defer cancel()
	for {
		a.mu.Lock()
		step, err, changed := a.step, a.err, a.changed
		a.mu.Unlock()
		if step.Number != shown || step.Done || ctx.Err() != nil {
			return step, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
