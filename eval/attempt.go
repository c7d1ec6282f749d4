package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/safety/budget"
)

// A result is how one job went.
type result struct {
	// failure is nil if the job was done.
	failure error
	calls   int
	// tokens counts all that the model read and wrote, whether or not it was cached.
	tokens     int
	took       time.Duration
	transcript string
}

// attempt runs a job in a new home folder. An error means that the run itself is broken.
func attempt(ctx context.Context, o options, m model, dir string, j job) (r result, err error) {
	var onlyTool string
	if o.alone {
		onlyTool = j.tool
	}
	h, err := startHousehold(ctx, o.binary, m, dir, onlyTool)
	if err != nil {
		return r, err
	}
	defer h.stop()
	if err := h.seed(ctx, j); err != nil {
		return r, err
	}
	var e evidence
	if e.before, err = h.observe(ctx); err != nil {
		return r, err
	}
	e.began = time.Now()
	for _, text := range j.says {
		h.telegram.Forget()
		if err := h.say(ctx, text, o.timeout); errors.Is(err, errTooSlow) || errors.Is(err, errApproval) {
			r.failure = err
			break
		} else if err != nil {
			return r, err
		}
	}
	e.ended, e.sent = time.Now(), h.telegram.Sent(owner)
	if e.after, err = h.observe(ctx); err != nil {
		return r, err
	}
	if r.failure == nil {
		r.failure = j.judge(e)
	}
	r.took = e.ended.Sub(e.began)
	return r, h.account(ctx, &r)
}

// seed puts in place the files and reminders that a job starts with.
func (h *household) seed(ctx context.Context, j job) error {
	for name, text := range j.files {
		file := filepath.Join(h.workspace(), name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)); err != nil {
			return err
		}
	}
	for _, text := range j.reminders {
		if err := h.say(ctx, "/cron remind "+text, time.Minute); err != nil {
			return err
		}
	}
	return nil
}

func (h *household) observe(ctx context.Context) (state, error) {
	list, err := schedule.ListMethod.Call(ctx, h.client, schedule.JobQuery{})
	if err != nil {
		return state{}, err
	}
	s, workspace := state{files: map[string]string{}, jobs: list.Jobs}, os.DirFS(h.workspace())
	return s, fs.WalkDir(workspace, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(workspace, name)
		s.files[name] = string(data)
		return err
	})
}

// account adds what the job cost, by the gateway's own books, and its conversation.
func (h *household) account(ctx context.Context, r *result) error {
	usage, err := budget.CostMethod.Call(ctx, h.client, budget.UsageQuery{})
	if err != nil {
		return err
	}
	for _, row := range usage.Rows {
		r.calls, r.tokens = r.calls+row.Calls, r.tokens+row.Tokens.Total()
	}
	list, err := gateway.SessionsList.Call(ctx, h.client, gateway.SessionQuery{})
	if err != nil {
		return err
	}
	for _, session := range list.Sessions {
		var query gateway.ExportQuery
		query.Key = string(session.Key)
		text, err := gateway.SessionsExport.Call(ctx, h.client, query)
		if err != nil {
			return err
		}
		r.transcript += text
	}
	return nil
}
