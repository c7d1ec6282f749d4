package irctest

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ergochat/irc-go/ircmsg"
)

// A Server is ready as its zero value. It cuts lines at 512 bytes and drops a client that floods, as real ones do.
type Server struct {
	// Services gives it accounts, SASL and tags. Without them it is like ngircd.
	Services bool

	mu    sync.Mutex
	users []*user
}

type user struct {
	nick, name, account string
	negotiating, online bool
	caps, channels      []string
	out                 chan string
	// paid is when its commands would have been sent, one a second.
	paid time.Time
}

// host is as long as a host may be, and so leaves the least room for text.
const host = "a-very-long-name-of-a-host.that-leaves-little-room.chela.test.x"

func (u *user) source() string { return u.nick + "!~" + u.name + "@" + host }

func (u *user) reply(code, format string, args ...any) {
	u.out <- fmt.Sprintf(":irc.chela.test %s %s ", code, u.nick) + fmt.Sprintf(format, args...)
}

// Connect returns a new connection to the server.
func (s *Server) Connect() net.Conn {
	ours, theirs := net.Pipe()
	u := &user{nick: "*", out: make(chan string, 4096)}
	go func() {
		for line := range u.out {
			_, _ = fmt.Fprint(ours, line+"\r\n")
		}
		_ = ours.Close()
	}()
	go func() {
		why := "Closing link"
		for lines := bufio.NewScanner(ours); lines.Scan(); {
			m, err := ircmsg.ParseLineStrict(lines.Text(), true, 512)
			if err != nil || m.Command == "QUIT" {
				break
			}
			if !s.handle(u, m) {
				why = "Excess flood"
				break
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.users = slices.DeleteFunc(s.users, func(other *user) bool { return other == u })
		s.tellNeighbours(u, "QUIT :"+why)
		u.out <- "ERROR :" + why
		close(u.out)
	}()
	return theirs
}

func (s *Server) find(target string) *user {
	for _, u := range s.users {
		if strings.EqualFold(u.nick, target) || !s.Services && strings.EqualFold(u.source(), target) {
			return u
		}
	}
	return nil
}

func (s *Server) tellNeighbours(u *user, line string) {
	for _, other := range s.users {
		if other == u || slices.ContainsFunc(u.channels, func(c string) bool { return slices.Contains(other.channels, c) }) {
			other.out <- ":" + u.source() + " " + line
		}
	}
}

func (s *Server) members(channel string) []*user {
	return slices.DeleteFunc(slices.Clone(s.users), func(u *user) bool { return !slices.Contains(u.channels, channel) })
}

// handle reports whether the client may stay. Only the bot, which negotiates, is held to the pace.
func (s *Server) handle(u *user, m ircmsg.Message) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u.paid.Before(time.Now()) {
		u.paid = time.Now()
	}
	u.paid = u.paid.Add(time.Second)
	if u.name == "chela" && time.Until(u.paid) > 10*time.Second {
		return false
	}
	p := slices.Concat(m.Params, []string{"", ""})
	switch m.Command {
	case "PING":
		u.out <- ":irc.chela.test PONG irc.chela.test :" + p[0]
	case "CAP", "AUTHENTICATE", "USER", "NICK":
		s.register(u, m.Command, p)
	case "JOIN":
		u.channels = append(u.channels, strings.ToLower(p[0]))
		for _, member := range s.members(strings.ToLower(p[0])) {
			member.out <- ":" + u.source() + " JOIN :" + p[0]
		}
		for _, member := range s.members(strings.ToLower(p[0])) {
			u.reply("353", "= %s :@%s", p[0], member.nick)
		}
	case "PART":
		for _, member := range s.members(strings.ToLower(p[0])) {
			member.out <- ":" + u.source() + " PART " + p[0]
		}
		u.channels = slices.DeleteFunc(u.channels, func(c string) bool { return strings.EqualFold(c, p[0]) })
	case "WHOIS":
		if s.Services && p[0] == "NickServ" {
			u.reply("311", "NickServ NickServ services * :NickServ")
		} else if other := s.find(p[0]); other != nil {
			u.reply("311", "%s ~%s %s * :Person", other.nick, other.name, host)
			if other.account != "" {
				u.reply("330", "%s %s :is logged in as", other.nick, other.account)
			}
		}
	case "PRIVMSG", "NOTICE":
		s.relay(u, m.Command, p[0], p[1])
	}
	return true
}

func (s *Server) register(u *user, command string, p []string) {
	switch {
	case command == "CAP" && p[0] == "LS":
		u.negotiating = true
		u.reply("CAP", "LS * :multi-prefix")
		u.reply("CAP", "LS :%s", map[bool]string{true: "sasl=PLAIN account-tag batch"}[s.Services])
	case command == "CAP" && p[0] == "REQ":
		u.caps = strings.Fields(p[1])
		u.reply("CAP", "ACK :%s", p[1])
	case command == "CAP":
		u.negotiating = false
	case command == "AUTHENTICATE" && p[0] == "PLAIN":
		u.out <- "AUTHENTICATE +"
	case command == "AUTHENTICATE":
		given, _ := base64.StdEncoding.DecodeString(p[0])
		if parts := strings.Split(string(given), "\x00"); len(parts) == 3 && parts[2] == Password {
			u.account = parts[1]
			u.reply("903", ":SASL authentication successful")
		} else {
			u.reply("904", ":SASL authentication failed")
		}
	case command == "USER":
		u.name = p[0]
	case s.find(p[0]) != nil:
		u.reply("433", "%s :Nickname already in use", p[0])
	default:
		s.tellNeighbours(u, "NICK :"+p[0])
		u.nick = p[0]
	}
	if !u.online && !u.negotiating && u.nick != "*" && u.name != "" {
		u.online, s.users = true, append(s.users, u)
		u.reply("001", ":Welcome")
		u.reply("005", "%s :are supported", map[bool]string{true: "CASEMAPPING=rfc1459", false: "RFC2812 CASEMAPPING=ascii"}[s.Services])
		u.reply("422", ":No MOTD")
	}
}

func (s *Server) relay(u *user, command, target, text string) {
	if s.Services && target == "NickServ" {
		u.account = u.nick
		u.reply("900", "* %s :You are now logged in", u.account)
		return
	}
	to := s.members(strings.ToLower(target))
	if one := s.find(target); one != nil {
		to, target = []*user{one}, one.nick
	}
	if len(to) == 0 {
		u.reply("401", "%s :No such nick or channel name", target)
	}
	line := fmt.Sprintf(":%s %s %s :%s", u.source(), command, target, text)
	for _, other := range to {
		var tags string
		if u.account != "" && slices.Contains(other.caps, "account-tag") {
			tags = "@account=" + u.account + " "
		}
		if other != u {
			other.out <- tags + line[:min(len(line), 510)]
		}
	}
}
