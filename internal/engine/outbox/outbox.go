// Package outbox delivers stored replies: in order within a chat, chats in
// parallel, and for as long as it takes. Before a reply, it shows the turn's progress.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/lanes"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
)

const (
	maxParallelChats = 32
	maxPause         = 30 * time.Second
)

// An Outbox sends the replies of one account.
type Outbox struct {
	db               *store.DB
	log              *slog.Logger
	service, account string
	channel          chat.Channel
	quoting          Quoting

	lanes        *lanes.Lanes[string] // There is one for each chat.
	ctx          context.Context
	cancel       context.CancelFunc
	subscription *store.Subscription
	requests     requests

	mu       sync.Mutex
	retries  map[string]retryState // A chat has no entry while all is well.
	returned map[string]bool       // It holds the chats whose pause a [chat.Host] has ended.
}

// retryState is what is known about a chat's next chunk.
type retryState struct {
	failures int
	until    time.Time
	// doubtful says that the chunk may have arrived already.
	doubtful bool
}

// Start begins to deliver an account's replies, old and new. It must be called before any
// turn runs, unless the last outbox of the account was closed in order.
func Start(db *store.DB, log *slog.Logger, service, account string, channel chat.Channel, quoting Quoting) (*Outbox, error) {
	var doubtful []string
	err := db.Update(func(tx *store.Tx) (err error) {
		doubtful, err = tx.OpenOutbox(service, account)
		return err
	})
	if err != nil {
		return nil, err
	}
	o := &Outbox{db: db, log: log, service: service, account: account, channel: channel, quoting: quoting, retries: map[string]retryState{}}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	o.lanes = lanes.New(maxParallelChats, o.step)
	if host, ok := chat.As[chat.Host](channel); ok {
		o.returned = map[string]bool{}
		host.OnReturn(o.resume)
	}
	for _, chatID := range doubtful {
		o.note(chatID, retryState{doubtful: true})
	}
	// Listening comes before looking, so that no reply falls in between.
	o.subscription = db.Subscribe(store.DeliveryReady.On(o.wake), store.Rescan.On(func(struct{}) { o.lanes.Wake(everyChat) }))
	o.lanes.Wake(everyChat)
	return o, nil
}

// Flush sends what it can until ctx ends.
func (o *Outbox) Flush(ctx context.Context) { o.lanes.Drain(ctx) }

// Settle comes before the Close of a reload. It waits for the requests that are on their way,
// which may be slow, while the other chats still get their replies.
func (o *Outbox) Settle(ctx context.Context) { o.requests.settle(ctx, false) }

// Close begins no further request, and gives those on their way until ctx ends. It leaves
// word for the next outbox, which then marks no reply as a repeat that was never sent.
func (o *Outbox) Close(ctx context.Context) {
	o.stop(ctx)
	var doubtful []string
	o.mu.Lock()
	for chatID, state := range o.retries {
		if state.doubtful {
			doubtful = append(doubtful, chatID)
		}
	}
	o.mu.Unlock()
	if err := o.db.Update(func(tx *store.Tx) error { return tx.CloseOutbox(o.service, o.account, doubtful) }); err != nil {
		o.log.Warn("cannot record that an outbox has closed, so a reply may be marked as a repeat", "error", err)
	}
}

// Abandon stops at once and leaves no word. It is for an account that another node has taken over.
func (o *Outbox) Abandon() {
	o.cancel()
	o.stop(o.ctx)
}

func (o *Outbox) stop(ctx context.Context) {
	defer context.AfterFunc(ctx, o.cancel)()
	o.requests.settle(ctx, true)
	o.lanes.Close(o.subscription.Cancel)
	o.cancel()
}

// everyChat is the lane that looks for replies which were not announced to this outbox.
const everyChat = ""

func (o *Outbox) rescan() time.Duration {
	waiting, err := o.db.FirstDeliveries()
	if err != nil {
		o.log.Warn("cannot look for waiting replies; trying again", "error", err)
		return maxPause
	}
	for _, d := range waiting {
		o.wake(d.To)
	}
	return lanes.Idle
}

func (o *Outbox) serves(to chat.Address) bool {
	return to.Channel == o.service && to.Account == o.account
}

func (o *Outbox) wake(to chat.Address) {
	if o.serves(to) && to.Chat != everyChat {
		o.lanes.Wake(to.Chat)
	}
}

func (o *Outbox) resume(chatID string) {
	o.mu.Lock()
	o.returned[chatID] = true
	o.mu.Unlock()
	o.lanes.Wake(chatID)
}

func (o *Outbox) note(chatID string, t retryState) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.retries[chatID] = t
	if t == (retryState{}) {
		delete(o.retries, chatID)
	}
}

// pauseOf returns how long a chat is to be left alone.
func (o *Outbox) pauseOf(chatID string) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return time.Until(o.retries[chatID].until)
}

// hold leaves a chat alone for a while, as its service has asked.
func (o *Outbox) hold(chatID string, pause time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t := o.retries[chatID]; pause > max(0, time.Until(t.until)) {
		t.until = time.Now().Add(pause)
		o.retries[chatID] = t
	}
}

// step sends a chat's next chunk.
func (o *Outbox) step(chatID string) time.Duration {
	if chatID == everyChat {
		return o.rescan()
	}
	o.mu.Lock()
	t := o.retries[chatID]
	if o.returned[chatID] {
		delete(o.returned, chatID)
		t.until = time.Time{}
	}
	o.mu.Unlock()
	if wait := time.Until(t.until); wait > 0 {
		return wait
	}
	end, ok := o.requests.begin(chatID)
	if !ok {
		return lanes.Idle // The next outbox takes over.
	}
	defer end()
	d, err := o.db.NextDelivery(chat.Address{Channel: o.service, Account: o.account, Chat: chatID})
	if errors.Is(err, store.ErrNotFound) {
		return lanes.Idle
	}
	if err == nil {
		err = o.send(d, &t)
	}
	if err == nil {
		o.note(chatID, retryState{})
		return lanes.Now
	}
	t.failures++
	pause := backoff.Delay(t.failures, time.Second, maxPause)
	if retry, ok := errors.AsType[*chat.RetryError](err); ok && retry.After > 0 {
		pause = retry.After
	}
	o.log.Warn("cannot deliver a reply yet", "channel", o.service, "chat", chatID, "retryIn", pause, "error", err)
	t.until = time.Now().Add(pause)
	o.note(chatID, t)
	return pause
}

// record insists on a write: giving up on a confirmation would send its chunk again.
func (o *Outbox) record(write func(*store.Tx) error) error {
	for failures := 1; ; failures++ {
		err := o.db.Update(write)
		if err == nil {
			return nil
		}
		o.log.Error("cannot record a delivery; trying again", "error", err)
		if backoff.Sleep(o.ctx, backoff.Delay(failures, time.Second, maxPause)) != nil {
			return err
		}
	}
}
