package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
)

// A linkRecord says that the keys beside it belong to a phone. The plugin deletes it when WhatsApp logs the device out.
type linkRecord struct {
	Number string `json:"number"`
	// SelfChat is what whoever linked it has said. The config may lag behind that.
	SelfChat bool `json:"selfChat"`
	// At is when it was written, in nanoseconds since 1970.
	At int64 `json:"at"`
}

// linkPoll is how often a stopped account looks for a new link, which another process may make.
const linkPoll = time.Second

// firstCodeWait is how long WhatsApp gets to offer a code, which takes it a second or two.
var firstCodeWait = 45 * time.Second

var errNoCode = errors.New("WhatsApp has offered no QR code in time; see that this machine reaches web.whatsapp.com, or your webSocketUrl, and try again")

func (d *Device) recordFile() string { return filepath.Join(d.dir, "linked") }

// record returns the zero value unless the account is linked.
func (d *Device) record() (record linkRecord) {
	if data, err := os.ReadFile(d.recordFile()); err != nil || codec.Unmarshal(data, &record) != nil {
		return linkRecord{}
	}
	return record
}

func (d *Device) saveRecord(number string) error {
	data, err := codec.Marshal(linkRecord{Number: number, SelfChat: d.config.selfChat(), At: time.Now().UnixNano()})
	if err != nil {
		return err
	}
	return textfile.Write(d.recordFile(), data)
}

// Linked implements [channel.Linker].
func (d *Device) Linked() bool { return d.record().Number != "" }

// Link implements [channel.Linker].
func (d *Device) Link(ctx context.Context, show func(code string) error) (number string, err error) {
	if err := d.install(ctx); err != nil {
		return "", err
	}
	if number = d.record().Number; number != "" {
		return number, d.saveRecord(number)
	}
	err = d.run(ctx, func(ctx context.Context, s *session) error {
		type progress struct {
			Code   string `json:"code"`
			Number string `json:"number"`
		}
		silence := time.AfterFunc(firstCodeWait, func() { s.end(errNoCode) })
		defer silence.Stop()
		for shown := (progress{}); ; {
			var next progress
			if err := s.call(ctx, "link", shown, &next); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
			if number = next.Number; number != "" {
				return d.saveRecord(number)
			}
			if next != shown {
				silence.Stop()
				if err := show(next.Code); err != nil {
					return err
				}
			}
			shown = next
		}
	})
	return number, err
}

// AwaitLink implements [channel.Linker].
func (d *Device) AwaitLink(ctx context.Context) error {
	for {
		record, before := d.record(), d.listenedWith.Load()
		if d.usable(record) == nil && (before == nil || record != *before) {
			return nil
		}
		if err := backoff.Sleep(ctx, linkPoll); err != nil {
			return err
		}
	}
}

// Unlink implements [channel.Linker].
func (d *Device) Unlink(ctx context.Context) (told bool, err error) {
	// If WhatsApp cannot be reached, the keys go all the same, and the caller says so.
	logOut := func(ctx context.Context, s *session) error { return s.call(ctx, "logout", struct{}{}, &told) }
	running := d.session.Load()
	if running != nil {
		_ = logOut(ctx, running)
		running.end(&chat.PermanentError{Err: errors.New("WhatsApp has been unlinked")})
	}
	err = d.locked(ctx, func() error {
		if running == nil && d.Linked() && d.installed() {
			_ = d.runPlugin(ctx, logOut)
		}
		if err := os.Remove(d.recordFile()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return told, err
}

// Guide implements [channel.Guide].
func (d *Device) Guide(ctx context.Context, s *channel.Setup) (err error) {
	service, config := d.config.Service(), *d.config
	if !d.installed() && !d.Linked() {
		s.Say(service.Intro)
	}
	// Another phone, or a further account, may be used otherwise than the config says so far.
	if s.Values["selfChatMode"] == "" && (!d.Linked() || config.SelfChatMode == nil || d.record().SelfChat != config.selfChat()) {
		own, err := askWhoseNumber(s)
		if err != nil {
			return err
		}
		config.SelfChatMode, s.Values["selfChatMode"] = &own, strconv.FormatBool(own)
	}
	if !d.installed() {
		s.Say("Fetching Baileys " + baileysVersion + ".")
		if err := d.install(ctx); err != nil {
			return err
		}
	}
	if !d.Linked() {
		s.Say("Connecting to WhatsApp for a QR code.")
	}
	number, err := New(&config, d.link).Link(ctx, func(code string) error {
		s.Say(service.Scan)
		return s.ShowQR(code)
	})
	if err == nil && config.selfChat() {
		s.Owner = number
		s.Say("Write to Chela in your chat with yourself.")
	}
	return err
}

func askWhoseNumber(s *channel.Setup) (own bool, problem error) {
	for ; ; s.Say(problem.Error()) {
		answer, err := s.Ask("Do you also chat with this number yourself? Chela then answers only in your chat with yourself. [Y/n] ")
		if errors.Is(err, io.EOF) {
			return true, problem
		} else if err != nil {
			return false, err
		}
		switch strings.ToLower(strings.TrimSpace(answer)) {
		case "", "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
		problem = fmt.Errorf("%q is neither yes nor no", answer)
	}
}

// FindUser implements [channel.UserFinder].
func (d *Device) FindUser(_ context.Context, written string) (string, error) {
	switch id := SenderID(written); {
	case id == "*" || !validSender().MatchString(id):
		return "", fmt.Errorf("%q is nobody on WhatsApp; write the number with its country code, such as +15551234567", written)
	case id == d.record().Number && !d.config.selfChat():
		return "", fmt.Errorf("%s is the bot's number; give the one that you write from, or start again with --set selfChatMode=true if it is your own", id)
	default:
		return id, nil
	}
}
