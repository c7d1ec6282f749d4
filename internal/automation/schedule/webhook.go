package schedule

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/loopback"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/outbox"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A job's text goes to its webhook through an outbox, in which each job is a chat. The thread is a [webhookCall].

const (
	// toWebhook is the mode of such a delivery, and webhookChannel its channel in the outbox.
	toWebhook, webhookChannel = "webhook", "cron-webhook"
	webhookTimeout            = 30 * time.Second
	// webhookPatience is how long after its run a text is tried.
	webhookPatience = 24 * time.Hour
	maxWebhookURL   = 2048
)

const errOwnersWebhook = turn.Notice("Only the owner's jobs can call a webhook. Leave delivery out.")

type webhookCall struct {
	URL   string       `json:"url"`
	Event webhookEvent `json:"event"`
}

// A webhookEvent is the body of a request, in OpenClaw's names.
type webhookEvent struct {
	Job         string     `json:"jobId"`
	Name        string     `json:"name"`
	Run         turn.RunID `json:"runId"`
	Action      string     `json:"action"`
	Status      string     `json:"status"`
	Summary     string     `json:"summary"`
	Files       []string   `json:"files,omitempty"`
	RunAtMs     int64      `json:"runAtMs"`
	DurationMs  int64      `json:"durationMs"`
	NextRunAtMs int64      `json:"nextRunAtMs,omitzero"`
}

// checkWebhook refuses a delivery whose mode and address do not go together.
func (d Delivery) checkWebhook() error {
	address, err := url.Parse(d.To)
	isURL := err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
	switch {
	case d.Mode == toWebhook && (!isURL || len(d.To) > maxWebhookURL):
		return refuse("For a webhook, delivery.to is an address of up to %d bytes that starts with https:// or http://.", maxWebhookURL)
	case d.Mode == "announce" && isURL:
		return refuse(`delivery.to is a web address. Set delivery.mode to "webhook", or name a chat.`)
	}
	return nil
}

// queueWebhook puts the text of a run in the outbox. If it never arrives, the job's author is shown it.
func queueWebhook(tx *store.Tx, job *record, end runOutcome, text string) error {
	call := webhookCall{job.Delivery.To, webhookEvent{
		Job: job.ID, Name: job.Name, Run: end.run, Action: "finished", Status: end.status,
		RunAtMs: job.State.LastRunAtMs, DurationMs: job.State.LastDurationMs, NextRunAtMs: job.State.NextRunAtMs,
	}}
	for _, file := range end.files {
		call.Event.Files = append(call.Event.Files, file.Name)
	}
	thread, err := codec.Marshal(call)
	if err != nil {
		return err
	}
	to := chat.Address{Channel: webhookChannel, Account: chat.DefaultAccount, Chat: job.ID, Thread: string(thread)}
	return errors.Join(tx.AddressJobRun(end.run, reader(job.By.Authority), "", end.untrusted), tx.QueueDelivery(end.run, to, chat.Reply{Text: text}))
}

// webhooks is the [chat.Channel] that posts to them.
type webhooks struct {
	client http.Client
	token  string
}

func newWebhooks(transport http.RoundTripper, token string) *webhooks {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &webhooks{http.Client{Transport: transport, Timeout: webhookTimeout, CheckRedirect: stay}, token}
}

func (*webhooks) Listen(context.Context, chat.Receiver) error {
	return &chat.PermanentError{Err: errors.New("a job's webhook only takes requests")}
}

func (*webhooks) Split(text string) []chat.Chunk { return []chat.Chunk{{Plain: text}} }

func (w *webhooks) Send(ctx context.Context, to chat.Address, chunk chat.Chunk) (chat.MessageID, error) {
	var call webhookCall
	if err := codec.Unmarshal([]byte(to.Thread), &call); err != nil {
		return "", &chat.PermanentError{Err: err}
	}
	call.Event.Summary = chunk.Plain
	err := w.post(ctx, call)
	ended := time.UnixMilli(call.Event.RunAtMs + call.Event.DurationMs)
	if err != nil && ctx.Err() == nil && time.Since(ended) > webhookPatience {
		return "", &chat.PermanentError{Err: fmt.Errorf("it was tried for a day: %s", err.Error())}
	}
	return "", err
}

// post names no more than the host in an error, since the rest of an address is often its key.
func (w *webhooks) post(ctx context.Context, call webhookCall) error {
	body, err := codec.Marshal(call.Event)
	if err != nil {
		return &chat.PermanentError{Err: err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, call.URL, bytes.NewReader(body))
	if err != nil {
		return &chat.PermanentError{Err: errors.New("the webhook's address is not valid")}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", string(call.Event.Run))
	if w.token != "" {
		if request.URL.Scheme != "https" && !loopback.Is(request.URL.Hostname()) {
			return &chat.PermanentError{Err: errors.New("cron.webhookToken is not sent over plain HTTP; give the job an https address")}
		}
		request.Header.Set("Authorization", "Bearer "+w.token)
	}
	answer, err := w.client.Do(request)
	if err != nil {
		return fmt.Errorf("%s cannot be reached: %w", request.URL.Host, errors.Unwrap(err))
	}
	_ = answer.Body.Close() // Only the status counts.
	refusal := fmt.Errorf("%s has answered %s", request.URL.Host, answer.Status)
	switch status := answer.StatusCode; {
	case status/100 == 2:
		return nil
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		seconds, _ := strconv.Atoi(answer.Header.Get("Retry-After")) // Without it, the outbox chooses the pause.
		return &chat.RetryError{After: time.Duration(min(max(seconds, 0), 3600)) * time.Second, Err: refusal}
	}
	return &chat.PermanentError{Err: refusal}
}

// deliverWebhooks runs their outbox until ctx ends, from the first text on. In a cluster one node does.
func (s *Scheduler) deliverWebhooks(ctx context.Context, to *webhooks) {
	if !s.awaitWebhook(ctx) {
		return
	}
	s.DB.Hold(ctx, webhookChannel, func(held context.Context) {
		for held.Err() == nil {
			box, err := outbox.Start(s.DB, s.Log, webhookChannel, chat.DefaultAccount, to, outbox.QuoteNone)
			if err != nil {
				s.Log.Error("cannot open the outbox of webhooks; trying again", "error", err)
				_ = backoff.Sleep(held, time.Second) // Its error ends the loop.
				continue
			}
			<-held.Done()
			box.Abandon() // A request that this cuts short is made again, with the same key.
		}
	})
}

func (s *Scheduler) awaitWebhook(ctx context.Context) (came bool) {
	look := make(chan struct{}, 1)
	wake := func() {
		select {
		case look <- struct{}{}:
		default:
		}
	}
	defer s.DB.Subscribe(store.Rescan.On(func(struct{}) { wake() }), store.DeliveryReady.On(func(to chat.Address) {
		if to.Channel == webhookChannel {
			wake()
		}
	})).Cancel()
	for {
		waiting, err := s.DB.FirstDeliveries()
		if err != nil || slices.ContainsFunc(waiting, func(d store.Delivery) bool { return d.To.Channel == webhookChannel }) {
			return true
		}
		select {
		case <-look:
		case <-ctx.Done():
			return false
		}
	}
}
