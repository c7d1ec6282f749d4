package irc

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/testkit/irctest"
)

// A listening is a bot that listens until the test ends.
type listening struct {
	*Bot
	t     *testing.T
	heard chan chat.Message
}

func (n *network) listen(witness *irctest.Client) listening {
	l := listening{n.bot(&channel.MemoryState{}), n.t, make(chan chat.Message, 100)}
	ended := make(chan error)
	go func() {
		ended <- l.Listen(n.t.Context(), func(_ context.Context, m chat.Message) error { l.heard <- m; return nil })
	}()
	n.t.Cleanup(func() { require.ErrorIs(n.t, <-ended, context.Canceled) })
	witness.Await("chela!")
	return l
}

// sender returns who the bot takes a person for. It also shows that the bot has heard nothing else.
func (l listening) sender(person *irctest.Client) string {
	person.Write("PRIVMSG #room :who am I?")
	select {
	case m := <-l.heard:
		require.Equal(l.t, "who am I?", m.Text)
		return m.Sender.ID
	case <-time.After(time.Minute):
		require.FailNow(l.t, "the bot has heard nothing")
		return ""
	}
}

func (l listening) send(to, text string) error {
	_, err := l.Send(l.t.Context(), chat.Address{Chat: to}, l.Split(text)[0])
	return err
}

// requireWithheld shows that a reply for someone waits, and does not reach another.
func (l listening) requireWithheld(id string, other *irctest.Client) {
	require.ErrorAs(l.t, l.send(id, "a secret"), new(*chat.RetryError))
	other.Sync()
	require.Empty(l.t, other.Find("a secret"))
}

func aLoginStaysWithItsConnection(t *testing.T, n *network) {
	ana := n.join("ana", "ana")
	bot := n.listen(ana)
	ana.Write("PRIVMSG chela :it is me\r\nPRIVMSG chela :login ana wrong")
	ana.Await("login NAME PASSWORD")
	require.Contains(t, bot.sender(ana), guestPrefix)
	ana.Write("PRIVMSG chela :login Ana %s", password)
	require.Equal(t, "login:ana", bot.sender(ana))
	ana.Write("PRIVMSG chela :login anna %s\r\nPRIVMSG #room :login ana %[1]s", password)
	ana.Await("since it has a password")
	ana.Await("have seen your password")
	require.Equal(t, "login:ana", bot.sender(ana))

	// The other has the same user name and host, as someone in the same house may.
	ana.Do("NICK away")
	other := n.join("ana", "ana")
	require.Contains(t, bot.sender(other), guestPrefix)
	require.Equal(t, "login:ana", bot.sender(ana))
	require.NoError(t, bot.send("login:ana", "a secret"))
	ana.Await("a secret")

	ana.Quit()
	other.Do("NICK away")
	require.Contains(t, bot.sender(other), guestPrefix)
	bot.requireWithheld("login:ana", other)

	// Out of the bot's sight, a nick could change hands unseen.
	ana = n.join("ana", "ana")
	ana.Do("PRIVMSG chela :login ana %s\r\nPART #room\r\nPRIVMSG chela :login ana %[1]s", password)
	ana.Await("Join a channel")
	bot.requireWithheld("login:ana", ana)
	require.ErrorAs(t, bot.send("ana", "a secret"), new(*chat.PermanentError))

	// The bot may not yet have read that the nick has passed on. Then the server checks where it is from.
	ana.Do("JOIN #room\r\nPRIVMSG chela :login ana %s", password)
	require.Equal(t, "login:ana", bot.sender(ana))
	s := bot.live.Load()
	stale, err := s.target(t.Context(), "login:ana")
	require.NoError(t, err)
	ana.Quit()
	stranger := n.join("ana", "stranger")
	require.ErrorAs(t, s.inTurn(t.Context(), 2, func() error { return s.deliver(t.Context(), stale, []string{"a secret"}, "") }), new(*chat.RetryError))
	stranger.Sync()
	require.Empty(t, stranger.Find("a secret"))
}

func anAccountIsAskedForBeforeEachReply(t *testing.T, n *network) {
	registrar := irctest.Connect(t, n.person(), "chela", "person")
	registrar.Register()
	registrar.Quit()
	n.config.NickServ.Password = "wrong"
	_, err := n.bot(nil).Check(t.Context())
	require.ErrorContains(t, err, "nickserv.password")
	n.config.NickServ.Password = irctest.Password

	ana := n.join("Ana", "ana")
	ana.Register()
	bot := n.listen(ana)
	ana.Write("WHOIS chela")
	ana.Await(" 330 Ana chela chela")
	require.Equal(t, "account:ana", bot.sender(ana))
	require.NoError(t, bot.send("account:Ana", "a reminder"))
	ana.Await("a reminder")

	ana.Do("NICK away\r\nPRIVMSG chela :here")
	asked := <-bot.heard
	other := n.join("Ana", "ana")
	other.Write("PRIVMSG chela :it is me")
	other.Await("identify to your account")
	require.Contains(t, bot.sender(other), guestPrefix)
	chunk := bot.Split("a secret")[0]
	chunk.ReplyTo = asked.Handle
	_, err = bot.Send(t.Context(), asked.Address, chunk)
	require.NoError(t, err)
	ana.Await("a secret")

	ana.Quit()
	other.Do("NICK away")
	bot.requireWithheld("account:ana", other)
}

func TestALoginStaysWithItsConnection(t *testing.T) {
	t.Run("in memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { aLoginStaysWithItsConnection(t, inMemory(t, false)) })
	})
	t.Run("ngircd", func(t *testing.T) { aLoginStaysWithItsConnection(t, onRealServer(t, "ngircd")) })
}

func TestAnAccountIsAskedForBeforeEachReply(t *testing.T) {
	t.Run("in memory", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { anAccountIsAskedForBeforeEachReply(t, inMemory(t, true)) })
	})
	t.Run("InspIRCd with Atheme", func(t *testing.T) { anAccountIsAskedForBeforeEachReply(t, onRealServer(t, "inspircd")) })
}

func TestTheSameNameOnAnotherNetworkIsSomeoneElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := inMemory(t, true)
		n.account = "work"
		ana := n.join("ana", "ana")
		ana.Register()
		bot := n.listen(ana)
		require.Equal(t, "account:ana@work", bot.sender(ana))
		require.ErrorAs(t, bot.send("account:ana", "a secret"), new(*chat.PermanentError))
		require.NoError(t, bot.send("account:ana@work", "hello"))
		ana.Await("hello")
		require.Empty(t, ana.Find("a secret"))
	})
}

func TestTLSIsVerified(t *testing.T) {
	n := onRealServer(t, "ngircd")
	n.config.CAFile = ""
	_, err := n.bot(nil).Check(t.Context())
	require.ErrorContains(t, err, "caFile")
}

func TestStrangersCannotMakeTheBotFloodAndItGetsItsNickBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := inMemory(t, false)
		squatter, stranger := irctest.Connect(t, n.person(), "chela", "squatter"), n.join("stranger", "stranger")
		bot := n.bot(&channel.MemoryState{})
		ctx, cancel := context.WithTimeout(t.Context(), 2*upkeepPause)
		defer cancel()
		ended := make(chan error)
		go func() { ended <- bot.Listen(ctx, nil) }()
		stranger.Await("chela1!")
		stranger.Do("%s", strings.Repeat("PRIVMSG chela1 :hello\r\n", 200)+"PRIVMSG chela1 :hello")
		squatter.Quit()
		require.ErrorIs(t, <-ended, context.DeadlineExceeded)
		require.NotEmpty(t, stranger.Find("NICK chela"))
		require.Empty(t, stranger.Find("Excess flood"))
	})
}

func TestTheRosterFoldsOnlyWhatItsServerDoesAndFollowsKicks(t *testing.T) {
	r := newRoster("chela", "ascii")
	follow := func(source, name string, params ...string) {
		l := command(name, params...)
		l.Source = source
		r.update(&l)
	}
	follow("chela!c@h", "JOIN", "#a")
	follow("server", "353", "chela", "=", "#a", "@ana[ +ana{")
	require.True(t, r.logIn("ana[!a@h", "login:ana"))
	require.NotEqual(t, "login:ana", r.idOf("ana{!a@h"))
	require.Equal(t, "login:ana", r.idOf("ANA[!a@h"))
	for _, kicked := range []string{"ana[", "chela"} {
		follow("ana[!a@h", "JOIN", "#a")
		require.True(t, r.logIn("ana[!a@h", "login:ana"))
		follow("op!o@h", "KICK", "#A", kicked)
		require.NotEqual(t, "login:ana", r.idOf("ana[!a@h"))
	}
}
