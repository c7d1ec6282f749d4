package irc

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/chat"
)

// A session is one connection, from its registration on. Its fields do not change afterwards.
type session struct {
	*conn
	bot *Bot
	// caps are the capabilities that the server has granted, and features what it has said of itself.
	caps     map[string]bool
	features map[string]string
	roster   *roster
	// turn is held by whoever has a question open, and asked is that question.
	turn  chan struct{}
	asked atomic.Pointer[question]
	// ended is closed when nothing more is read.
	ended chan struct{}
}

// A registration is the state of a connection that the server has not yet welcomed.
type registration struct {
	*session
	nick     string
	refusals int
	offered  []string
	// identified says that SASL has succeeded.
	identified bool
}

// connect returns a session that is registered and has joined nothing.
func (b *Bot) connect(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	c, err := b.dial(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{conn: c, bot: b, caps: map[string]bool{}, features: map[string]string{}, turn: make(chan struct{}, 1), ended: make(chan struct{})}
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	if err := (&registration{session: s, nick: b.config.Nick}).run(); err != nil {
		_ = c.Close()
		return nil, fmt.Errorf("sign on to %s: %w", b.address, cmp.Or(ctx.Err(), err))
	}
	return s, nil
}

func (r *registration) run() error {
	c := r.bot.config
	opening := []line{command("CAP", "LS", "302"), command("NICK", r.nick), command("USER", cmp.Or(c.Username, "chela"), "0", "*", cmp.Or(c.Realname, "Chela"))}
	if r.bot.password != "" {
		opening = slices.Insert(opening, 0, command("PASS", r.bot.password))
	}
	err := r.write(opening...)
	for err == nil {
		var l line
		l, err = r.read()
		// The message of the day, or word that there is none, comes last.
		if l.Command == "376" || l.Command == "422" {
			r.roster = newRoster(r.nick, r.features["CASEMAPPING"])
			return r.identify()
		}
		if err == nil {
			err = r.handle(&l)
		}
	}
	return err
}

// wrongKey has the bot wait before it offers a password again, as networks ban those who keep trying.
func wrongKey(l *line, fix string) error {
	return &chat.RetryError{After: 5 * time.Minute, Err: fmt.Errorf("the server says %.200q; %s", l.text(), fix)}
}

func (r *registration) handle(l *line) error {
	switch l.Command {
	case "PING":
		return r.write(command("PONG", l.text()))
	case "CAP":
		return r.negotiate(l)
	case "AUTHENTICATE":
		return r.write(r.credentials()...)
	case "903":
		r.identified = true
		return r.write(command("CAP", "END"))
	case "902", "904", "905", "906":
		return wrongKey(l, "check nickserv.account and nickserv.password")
	case "464", "465":
		return wrongKey(l, "check the key `password`, and whether the bot is banned")
	case "432":
		return wrongKey(l, "choose another nick")
	case "433", "436", "437":
		// The last connection may still have it. One of the same length fits wherever the nick does.
		r.refusals++
		if r.refusals > 9 {
			return wrongKey(l, "choose another nick")
		}
		nick := r.bot.config.Nick
		r.nick = fmt.Sprint(textfile.Head(nick, max(8, len(nick)-1)), r.refusals)
		return r.write(command("NICK", r.nick))
	case "001":
		r.nick = l.param(0)
	case "005":
		for _, feature := range l.Params {
			name, value, _ := strings.Cut(feature, "=")
			r.features[name] = value
		}
	}
	return nil
}

func (r *registration) negotiate(l *line) error {
	switch l.param(1) {
	case "LS":
		for capability := range strings.FieldsSeq(l.text()) {
			name, _, _ := strings.Cut(capability, "=")
			if slices.Contains([]string{"account-tag", "message-tags", "batch"}, name) || name == "sasl" && r.bot.accountPassword != "" {
				r.offered = append(r.offered, name)
			}
		}
		if l.param(2) == "*" {
			// The list goes on.
			return nil
		} else if len(r.offered) > 0 {
			return r.write(command("CAP", "REQ", strings.Join(r.offered, " ")))
		}
	case "ACK":
		for name := range strings.FieldsSeq(l.text()) {
			r.caps[name] = true
		}
		if r.caps["sasl"] {
			return r.write(command("AUTHENTICATE", "PLAIN"))
		}
	case "NAK":
	default:
		return nil
	}
	return r.write(command("CAP", "END"))
}

func (r *registration) account() string {
	return cmp.Or(r.bot.config.NickServ.Account, r.bot.config.Nick)
}

// credentials go in pieces of 400 bytes, of which a shorter one is the last.
func (r *registration) credentials() (lines []line) {
	const size = 400
	for rest := base64.StdEncoding.EncodeToString([]byte("\x00" + r.account() + "\x00" + r.bot.accountPassword)); ; rest = rest[size:] {
		lines = append(lines, command("AUTHENTICATE", cmp.Or(rest[:min(size, len(rest))], "+")))
		if len(rest) < size {
			return lines
		}
	}
}

// identify gives the password to the network's services where there is no SASL. These commands
// reach only a service, whereas a message would reach anyone who calls themselves NickServ.
func (r *registration) identify() error {
	if r.bot.accountPassword == "" || r.identified {
		return nil
	}
	r.bot.link.Log.Warn("the IRC server has no SASL, so the password goes to NickServ, whose answer is not checked")
	if r.has("RFC2812") {
		return r.write(command("SQUERY", "NickServ", "IDENTIFY "+r.account()+" "+r.bot.accountPassword))
	}
	return r.write(command("NICKSERV", "IDENTIFY", r.account(), r.bot.accountPassword))
}

func (s *session) has(feature string) bool {
	_, has := s.features[feature]
	return has
}

// quit frees the nick at once. It does not wait long for a server that has stopped reading.
func (s *session) quit() {
	defer time.AfterFunc(time.Second, func() { _ = s.Close() }).Stop()
	_, _ = s.write(command("QUIT")), s.Close()
}
