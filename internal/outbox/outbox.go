// Package outbox delivers stored replies: in order within a chat, chats in
// parallel, and for as long as it takes.
package outbox

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/backoff"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/lanes"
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

	lanes  *lanes.Lanes[string] // by chat
	ctx    context.Context
	cancel context.CancelFunc

	mu       sync.Mutex
	troubles map[string]trouble // by chat; absent while all is well
}

// trouble is what is known about a chat's next chunk.
type trouble struct {
	failures int
	until    time.Time
	// doubtful says that the chunk may have arrived already.
	doubtful bool
}

// Start begins to deliver an account's replies, old and new. It must be called
// before any turn runs, while the outbox is as the last process left it.
func Start(db *store.DB, log *slog.Logger, service, account string, channel chat.Channel) (*Outbox, error) {
	left, err := db.FirstDeliveries()
	if err != nil {
		return nil, err
	}
	o := &Outbox{db: db, log: log, service: service, account: account, channel: channel, troubles: map[string]trouble{}}
	o.ctx, o.cancel = context.WithCancel(context.Background())
	o.lanes = lanes.New(maxParallelChats, o.step)
	store.DeliveryReady.Listen(db, o.wake)
	for _, d := range left {
		if o.serves(d.To) {
			o.note(d.To.Chat, trouble{doubtful: d.InFlight})
			o.wake(d.To)
		}
	}
	return o, nil
}

// Close sends what it can until ctx ends. The rest goes after the next start.
func (o *Outbox) Close(ctx context.Context) {
	o.lanes.Drain(ctx)
	o.lanes.Close(o.cancel)
}

func (o *Outbox) serves(to chat.Address) bool {
	return to.Channel == o.service && to.Account == o.account
}

func (o *Outbox) wake(to chat.Address) {
	if o.serves(to) {
		o.lanes.Wake(to.Chat)
	}
}

func (o *Outbox) note(chatID string, t trouble) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.troubles[chatID] = t; t == (trouble{}) {
		delete(o.troubles, chatID)
	}
}

// step sends a chat's next chunk.
func (o *Outbox) step(chatID string) time.Duration {
	o.mu.Lock()
	t := o.troubles[chatID]
	o.mu.Unlock()
	if wait := time.Until(t.until); wait > 0 {
		return wait
	}
	d, err := o.db.NextDelivery(chat.Address{Channel: o.service, Account: o.account, Chat: chatID})
	if errors.Is(err, store.ErrNotFound) {
		return lanes.Idle
	}
	if err == nil {
		err = o.send(d, &t)
	}
	if err == nil {
		o.note(chatID, trouble{})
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

// send makes one attempt at a delivery's next chunk, and returns nil if the chat
// can move on.
func (o *Outbox) send(d store.Delivery, t *trouble) error {
	chunks := o.chunks(d)
	if len(chunks) == 0 {
		return o.record(func(tx *store.Tx) error { return tx.ConfirmChunk(d.ID, nil) })
	}
	if !d.InFlight {
		if err := o.record(func(tx *store.Tx) error { return tx.SetInFlight(d.ID, true) }); err != nil {
			return err
		}
	}
	chunks[0].Repeat = t.doubtful
	err := o.channel.Send(o.ctx, d.To, chunks[0])
	if err == nil {
		return o.record(func(tx *store.Tx) error { return tx.ConfirmChunk(d.ID, chunks[1:]) })
	}
	if refused, ok := errors.AsType[*chat.PermanentError](err); ok {
		o.log.Error("the chat refused a reply for good", "channel", o.service, "chat", d.To.Chat, "error", refused)
		return o.record(func(tx *store.Tx) error { return tx.FailDelivery(d.ID, refused.Error()) })
	}
	if _, declined := errors.AsType[*chat.RetryError](err); declined && !t.doubtful {
		return errors.Join(err, o.record(func(tx *store.Tx) error { return tx.SetInFlight(d.ID, false) }))
	}
	t.doubtful = true
	return err
}

func (o *Outbox) chunks(d store.Delivery) []chat.Chunk {
	if len(d.Unsent) > 0 {
		return d.Unsent
	}
	chunks := o.channel.Split(d.Reply.Text)
	if len(chunks) > 0 {
		chunks[len(chunks)-1].Buttons = d.Reply.Buttons
	}
	return chunks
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
