package signal

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/lazy"
	"github.com/chela-agent/chela/internal/chat"
)

const uuidPrefix = "uuid:"

var (
	numberPattern = lazy.Regexp(`^\+[1-9]\d{4,14}$`)
	uuidPattern   = lazy.Regexp(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// spacing is what people and address books put between the digits of a number.
	spacing = lazy.Regexp(`[\s\pZ\p{Cf}\p{Pd}().]`)
)

func isNumber(id string) bool { return numberPattern().MatchString(id) }

// isGroup knows a group's id by the padding of its Base64.
func isGroup(id string) bool { return strings.HasSuffix(id, "=") }

// normal returns a number as "+15551234567" and a UUID as "uuid:…", however they were written.
func normal(id string) string {
	if uuid := strings.TrimPrefix(strings.ToLower(id), uuidPrefix); uuidPattern().MatchString(uuid) {
		return uuidPrefix + uuid
	}
	if number := spacing().ReplaceAllString(id, ""); isNumber(number) {
		return number
	}
	return id
}

// people gives each person one id for good, although Signal shows their number only at times.
// It is the form in which they were first listed or seen, and the number if there were both.
type people struct {
	state chat.State
	// known holds what the state has, which never changes once it is set.
	known sync.Map
}

// The state has a person's id under their number and their UUID, and their UUID under their id.
const idKey, uuidKey = "id of ", "uuid of "

func (p *people) get(key string) (string, error) {
	if value, ok := p.known.Load(key); ok {
		return value.(string), nil
	}
	value, err := p.state.Get(key)
	if value != "" && err == nil {
		p.known.Store(key, value)
	}
	return value, err
}

// identify returns the id of someone whom Signal has named, and remembers what belongs together.
// A number stays with its first holder, so that whoever gets it next is a stranger.
func (p *people) identify(number, uuid string) (string, error) {
	byNumber, err := p.get(idKey + number)
	if err != nil || uuid == "" {
		return cmp.Or(byNumber, number), err
	}
	uuid = normal(uuid)
	id, err := p.get(idKey + uuid)
	if err != nil {
		return "", err
	}
	if id == "" {
		holder, err := p.get(uuidKey + number)
		if err != nil {
			return "", err
		}
		id = uuid
		// The holder is this UUID if an earlier attempt got only half way.
		if number != "" && byNumber == "" && cmp.Or(holder, uuid) == uuid {
			id = number
		}
		if err := p.state.Set(uuidKey+id, uuid); err != nil {
			return "", err
		}
		if err := p.state.Set(idKey+uuid, id); err != nil {
			return "", err
		}
	}
	if number != "" && byNumber == "" {
		err = p.state.Set(idKey+number, id)
	}
	return id, err
}

// SenderID implements [channel.Aliaser].
func (b *Bot) SenderID(written string) string {
	written = normal(written)
	id, _ := b.people.get(idKey + written) // Without the state, an id matches only itself.
	return cmp.Or(id, written)
}

// recipient returns what signal-cli calls a person. That is their UUID if it is known, since a
// number can pass to someone else.
func (b *Bot) recipient(id string) (string, error) {
	id = normal(id)
	first, firstErr := b.people.get(idKey + id)
	uuid, err := b.people.get(uuidKey + cmp.Or(first, id))
	if err = errors.Join(firstErr, err); err != nil {
		return "", &chat.RetryError{Err: err}
	}
	if !isNumber(id) && !strings.HasPrefix(id, uuidPrefix) {
		return "", refused("that is nobody on Signal; give a number such as +15557654321, a UUID or a group's id")
	}
	return strings.TrimPrefix(cmp.Or(uuid, id), uuidPrefix), nil
}

// lookUpListed gives the bot and the people in the config the ids that they have there. It asks
// for the UUIDs of the numbers, since most people's messages do not show their number.
func (b *Bot) lookUpListed(ctx context.Context) {
	var numbers, uuids []string
	for _, id := range append([]string{b.options.Number}, b.options.Listed...) {
		id = normal(strings.TrimPrefix(strings.TrimSpace(id), "signal:"))
		if known, _ := b.people.get(idKey + id); known == "" && isNumber(id) {
			numbers = append(numbers, id)
		} else if known == "" && strings.HasPrefix(id, uuidPrefix) {
			uuids = append(uuids, id)
		}
	}
	found, err := b.lookUp(ctx, numbers)
	for _, uuid := range uuids {
		found = append(found, user{UUID: uuid})
	}
	for _, u := range found {
		_, storeErr := b.people.identify(u.Number, u.UUID)
		err = errors.Join(err, storeErr)
	}
	if err != nil && ctx.Err() == nil {
		b.options.Log.Warn("cannot look up the listed Signal numbers, so those who hide theirs are strangers until the next start", "error", err)
	}
}

// lookUp tries for a minute or so, since the network may not be up yet. Meanwhile messages wait at Signal.
func (b *Bot) lookUp(ctx context.Context, numbers []string) (found []user, err error) {
	for failures := 1; len(numbers) > 0; failures++ {
		err = b.client.call(ctx, "getUserStatus", params{Recipient: numbers}, &found)
		final := errors.As(err, new(*chat.PermanentError)) || errors.As(err, new(*chat.RetryError))
		if err == nil || final || failures > 6 || backoff.Sleep(ctx, backoff.Delay(failures, time.Second, time.Minute)) != nil {
			break
		}
	}
	return found, err
}

type user struct {
	Number string `json:"number"`
	UUID   string `json:"uuid"`
}
