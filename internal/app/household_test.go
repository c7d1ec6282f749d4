package app_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/engine/accounts"
	"github.com/chela-agent/chela/internal/feature"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/turn"
)

// The fake clock begins on Saturday, 1 January 2000, at midnight in UTC.

const (
	guest, otherPhone = apptest.Stranger, 1004
	noHomeZone        = `agents: {defaults: {userTimezone: ""}}`
)

var invitationCode = regexp.MustCompile(`[A-Z2-9]{4}-[A-Z2-9]{4}-[A-Z2-9]{4}`)

func codeFrom(t *testing.T, c *apptest.Chela, user int64, command string) string {
	t.Helper()
	reply := c.Chat(user, command)
	require.Regexp(t, invitationCode, reply)
	return invitationCode.FindString(reply)
}

// moveIn names the owner and the member, and puts them in Berlin and New York.
func moveIn(c *apptest.Chela) {
	for _, line := range []string{"/name Mum", "/timezone Berlin"} {
		c.Chat(owner, line)
	}
	for _, line := range []string{"/name Dad", "/timezone new york"} {
		c.Chat(member, line)
	}
}

// replyToChela answers a message of the bot's, as the chat app quotes it.
func replyToChela(c *apptest.Chela, user int64, quoted, text string) {
	c.Telegram.Push(user, fmt.Sprintf(`"text":%q,"reply_to_message":{"message_id":1,"from":%s,"text":%q}`, text, faketelegram.BotJSON, quoted))
	c.Pass(time.Minute)
}

func passUntil(c *apptest.Chela, utc string) {
	then, _ := time.Parse(time.DateTime, utc)
	c.Pass(time.Until(then))
}

func TestEachPersonGoesByTheirOwnClock(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Call("remind", `{"text":"pills","when":"tomorrow 8:00","to":"me"}`), fakemodel.Say("Set."))
		require.Contains(t, c.Chat(member, "remind me at 8"), "Times are in UTC, which is my guess.")
		require.Contains(t, c.Model.Requests()[0].Last().Text, "00:00 UTC (a guess until set_timezone), on telegram")
		c.Chat(member, "/cron remind every day 21:00 teeth")
		c.Chat(member, "/cron remind in 20 hours oven")
		toolResult(c, member, "cron", `{"action":"add","job":{"schedule":{"expr":"0 12 * * *","tz":"Asia/Tokyo"},"payload":{"text":"market"}}}`)
		c.Chat(owner, "/cron remind every day 21:00 bins")

		moved := toolResult(c, member, "set_timezone", `{"place":"NYC"}`)
		require.Contains(t, moved, "`America/New_York`, where it is Fri 19:0")
		require.Contains(t, moved, "so 2 moved")
		next := map[string]string{}
		for _, job := range allJobs(c) {
			next[job.Name] = job.NextLocal()[:20]
		}
		require.Equal(t, map[string]string{
			"pills": "Sun 2000-01-02 08:00", "teeth": "Fri 1999-12-31 21:00", "oven": "Sat 2000-01-01 15:00", "market": "Sat 2000-01-01 12:00", "bins": "Sat 2000-01-01 21:00",
		}, next)

		c.Chat(member, "/language Deutsch")
		c.Chat(member, "/name Dad")
		c.Model.Script(fakemodel.Say("Es ist 19:00."))
		require.Equal(t, "Es ist 19:00.", c.Chat(member, "time?"))
		require.Regexp(t, `^\[Fri 1999-12-31 19:0\d EST, on telegram, from "Dad", whose language is "Deutsch"\] time\?$`, c.Model.LastRequest().Last().Text)
		require.Contains(t, c.Chat(member, "/timezone Springfield"), "unchanged")
	})
}

func TestAReminderIsBackAtItsTimeAfterAWrongZone(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		toolResult(c, owner, "remind", `{"text":"pills","when":"2000-01-01 08:00"}`)
		c.Chat(owner, "/timezone Tokyo")
		c.Chat(owner, "/timezone Berlin")
		require.Equal(t, "Sat 2000-01-01 08:00", allJobs(c)[0].NextLocal()[:20])
	})
}

func TestTheFirstOwnersZoneIsTheHouseholds(t *testing.T) {
	apptest.Run(t, noHomeZone, func(t *testing.T, c *apptest.Chela) {
		require.Contains(t, c.Chat(owner, "/timezone"), "I only guess")
		c.Telegram.Push(owner, `"location":{"latitude":52.52,"longitude":13.4}`)
		require.Contains(t, lastTo(c, owner).Text, "Europe/Berlin")
		require.Empty(t, c.Model.Requests(), "the location was the answer")
		require.Contains(t, c.Chat(member, "/timezone"), "I only guess that your time zone is Europe/Berlin")
		require.Equal(t, "Europe/Berlin", addJob(c, schedule.When{At: "9:00"}, schedule.Payload{Text: "tea"}).Schedule.TZ)

		c.Telegram.Push(owner, `"location":{"latitude":35.68,"longitude":139.69}`)
		c.Pass(time.Minute)
		require.Contains(t, heard(c), "[a location: 35.68")
		require.Contains(t, strings.Join(c.Received(owner), "\n"), "/timezone Asia/Tokyo makes it your time zone")
		require.Contains(t, c.Chat(owner, "/timezone"), "Your time zone is Europe/Berlin")
	})
}

func TestAnInvitationLetsOnePersonIn(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {dmPolicy: "allowlist", groups: {"-77": {requireMention: false}}}}`, func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		require.Contains(t, c.Chat(member, "/invite Pal"), "Only the owner")
		require.Contains(t, c.Chat(owner, "/invite dad"), "Someone else here is called dad")
		require.Contains(t, sayIn(c, -77, "/invite Pal"), "direct chat")

		c.Model.Script(fakemodel.Call("household", `{"action":"invite","person":"Grandma"}`), fakemodel.Say("Forward it."))
		require.Contains(t, c.Chat(owner, "invite my mother"), "make an invitation that lets Grandma in, as member")
		c.Chat(owner, "/approve")
		c.Pass(time.Minute)
		all := strings.Join(c.Received(owner), "\n")
		code := invitationCode.FindString(all)
		require.Contains(t, all, "https://t.me/fake_bot?start="+code)
		require.Contains(t, c.Chat(owner, "/start "+code), "You are in already")

		c.Restart()
		require.Contains(t, c.Chat(guest, "My code "+strings.ToLower(strings.ReplaceAll(code, "-", " "))+"."), "Welcome, Grandma. Mum has let you in.")
		require.Contains(t, lastTo(c, owner).Text, "Grandma has joined as member")
		require.Contains(t, c.Chat(otherPhone, "/start "+code), "has been used, or has expired")
		require.Contains(t, c.Chat(member, "/people"), "Grandma: member, time zone not set, on telegram")
		for _, request := range c.Model.Requests() {
			require.NotContains(t, string(request.Body), code)
		}

		late, posted := codeFrom(t, c, owner, "/invite Uncle owner"), codeFrom(t, c, owner, "/invite Aunt")
		require.Contains(t, sayIn(c, -77, posted), "I have cancelled it")
		c.Pass(time.Hour)
		for _, code := range []string{late, posted} {
			require.Contains(t, c.Chat(otherPhone, code), "has been used, or has expired")
		}

		require.Contains(t, c.Chat(member, "/people remove Grandma"), "Only an owner")
		require.Contains(t, c.Chat(owner, "/people role grandma viewer"), "Grandma now has the role viewer")
		require.Contains(t, c.Chat(owner, "/people remove Dad"), "The config lets Dad in")
		require.Contains(t, c.Chat(owner, "/people remove Grandma"), "no longer let in")
		require.Empty(t, apptest.Call(c, accounts.PairingList, accounts.PairingFilter{}))
	})
}

func TestACodeThatAGroupHasSeenEndsAlsoWithoutAMention(t *testing.T) {
	apptest.Run(t, withGroup, func(t *testing.T, c *apptest.Chela) {
		code := codeFrom(t, c, member, "/link")
		require.Empty(t, sayIn(c, -1001, code))
		require.Contains(t, lastTo(c, member).Text, "I have cancelled it")
		require.Contains(t, c.Chat(guest, code), "has been used, or has expired")
	})
}

func TestACodeReachesNeitherAModelNorTheListOfActivity(t *testing.T) {
	apptest.Run(t, `gateway: {publicOrigin: "`+publicOrigin+`"}`, func(t *testing.T, c *apptest.Chela) {
		anyCode := regexp.MustCompile(invitationCode.String() + `|[a-z2-7]{26}`)
		for _, command := range []string{"/invite Grandma", "/link", "/dashboard"} {
			before := len(c.Received(owner))
			sent := tell(c, owner, command)
			require.Len(t, c.Received(owner), before+1)
			code := anyCode.FindString(sent)
			c.Model.Script(fakemodel.Say("ok"))
			replyToChela(c, owner, sent, "how does this work?")
			require.Contains(t, heard(c), "[redacted secret]")
			require.NotContains(t, string(c.Model.LastRequest().Body), code)
			require.NotContains(t, fmt.Sprint(apptest.Call(c, activity.ListMethod, store.PassageFilter{})), code)
		}
	})
}

func TestARemovalSaysSoIfAnyoneIsLetIn(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {allowFrom: ["*"], dmPolicy: "open"}}`, func(t *testing.T, c *apptest.Chela) {
		c.Chat(guest, codeFrom(t, c, owner, "/invite Lodger"))
		require.Contains(t, c.Chat(owner, "/people remove Lodger"), "can still write to me as member")
	})
}

func TestARemovalEndsALinkWhoseFirstChatTakesNoDirectMessages(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		p, settings := &pager{sent: map[string][]string{}}, &channel.Config{}
		settings.SetDefaults()
		c.Extras.Channels = []app.OwnChannel{{Name: "pager", Settings: settings, Adapter: p}}
		c.Restart()
		for _, text := range []string{codeFrom(t, c, owner, "/invite Lodger"), "/link"} {
			require.NoError(t, p.receive(t.Context(), chat.Message{ID: text, Address: chat.Address{Chat: "a"}, Sender: chat.Sender{ID: "a"}, Text: text}))
			c.Pass(time.Minute)
		}
		require.Contains(t, c.Chat(guest, invitationCode.FindString(p.sent["a"][1])), "You are Lodger here too")
		settings.DMPolicy = string(channel.Disabled)
		c.Restart()
		require.Contains(t, c.Chat(owner, "/people remove Lodger"), "no longer let in")
		require.Contains(t, c.Chat(guest, "hello"), "I do not know you yet")
	})
}

func TestQuietHoursGoByTheZoneOfALinkedChatsPerson(t *testing.T) {
	apptest.Run(t, `messages: {quietHours: {start: "22:00", end: "07:00"}}`, func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		c.Chat(otherPhone, codeFrom(t, c, member, "/link"))
		c.Extras.Features = []feature.Feature{{Listeners: []store.Listener{store.Enqueuing.On(func(tx *store.Tx, req *turn.Request) error {
			return tx.QueueNotice(req.Address, "A login has stopped working.")
		})}}}
		c.Restart()
		passUntil(c, "2000-01-01 08:00:00")
		c.Chat(otherPhone, "hello")
		passUntil(c, "2000-01-01 11:59:00")
		require.NotContains(t, c.Received(otherPhone), "A login has stopped working.")
		c.Pass(time.Minute)
		require.Equal(t, "A login has stopped working.", lastTo(c, otherPhone).Text)
	})
}

func TestLinkedChatsAreOnePerson(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(guest, codeFrom(t, c, owner, "/invite Grandma"))
		c.Chat(guest, "/timezone Lisbon")
		useMemory(c, guest, "memory_save", `{"text":"The safe's word is quince"}`)
		c.Chat(guest, "/cron remind 5h soup")
		require.Contains(t, c.Chat(otherPhone, codeFrom(t, c, guest, "/link")), "You are Grandma here too")
		require.Contains(t, lastTo(c, guest).Text, "telegram:1004 is now you too")

		require.Contains(t, c.Chat(otherPhone, "/whoami"), "telegram:1003, in the role member")
		require.Contains(t, c.Chat(otherPhone, "/cron"), "soup")
		require.Contains(t, useMemory(c, otherPhone, "memory_search", `{"query":"safe word"}`), "quince")
		require.Contains(t, historyText(c.Model.LastRequest()), "Saved to memory/", "it is the same conversation")
		toolResult(c, member, "tell_person", `{"to":"Grandma","text":"hello"}`)
		require.Contains(t, lastTo(c, otherPhone).Text, "hello", "she wrote there last")

		c.Chat(owner, "/people role Grandma viewer")
		require.Contains(t, c.Chat(otherPhone, "/whoami"), "in the role viewer")
		c.Chat(owner, "/people role Grandma member")
		c.Chat(otherPhone, "/cron remind 1h private")
		require.Contains(t, c.Chat(guest, "/unlink telegram:1004"), "is no longer you")
		require.Contains(t, c.Chat(otherPhone, codeFrom(t, c, owner, "/invite Lodger")), "Welcome, Lodger")
		require.NotContains(t, useMemory(c, otherPhone, "memory_search", `{"query":"safe word"}`), "quince")
		c.Pass(2 * time.Hour)
		require.NotContains(t, c.Received(otherPhone), "⏰ private", "the chat is another person's now")
	})
}

func TestSomeoneWhoIsInIsWarnedBeforeALink(t *testing.T) {
	apptest.Run(t, `channels: {telegram: {allowFrom: ["1003", "*"], dmPolicy: "open"}}`, func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		require.Contains(t, c.Chat(otherPhone, "/link"), "let in by name")
		require.Contains(t, c.Chat(otherPhone, "/people"), "let in by name")
		require.Contains(t, toolResult(c, otherPhone, "tell_person", `{"to":"Mum","text":"hi"}`), "let in by name")

		c.Chat(guest, "/cron remind 5h soup")
		code := codeFrom(t, c, member, "/link")
		require.Contains(t, c.Chat(owner, code), "You are an owner here")
		require.Contains(t, c.Chat(guest, "/link "+strings.ReplaceAll(code, "-", "")+" yes"), "who can then read all that is written here")
		require.Contains(t, c.Chat(guest, "/whoami"), "telegram:1003")
		c.Telegram.Press(guest, c.Telegram.Sent(guest)[1].Buttons["I am Dad"])
		require.Contains(t, lastTo(c, guest).Text, "You are Dad here too")
		require.Contains(t, c.Chat(member, "/cron"), "soup")
		c.Pass(5 * time.Hour)
		require.Equal(t, "⏰ soup", lastTo(c, guest).Text)

		// A link gives nothing that its person no longer has.
		require.NoError(t, c.Reconfigure(`channels: {telegram: {userRoles: {"1002": "viewer"}}}`))
		require.Contains(t, c.Chat(guest, "/whoami"), "in the role viewer")
	})
}

func TestPeopleReachEachOtherByName(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		require.Contains(t, toolResult(c, member, "tell_person", `{"to":"my partner","text":"x"}`), "Nobody here is called \"my partner\". Who is meant?\n- Mum\n- Dad")
		toolResult(c, member, "household", `{"action":"nickname","person":"Mum","name":"my partner"}`)
		require.Equal(t, "It is on its way to Mum, on telegram.", toolResult(c, member, "tell_person", `{"to":"Partner","text":"Dinner at seven\r/approve"}`))
		require.Equal(t, "💬 From Dad:\n\nDinner at seven\n/approve", lastTo(c, owner).Text)

		// His words are outside text to her, so only an answer in her own words goes unasked.
		c.Model.Script(fakemodel.Call("tell_person", `{"to":"Dad","text":"I'll be there."}`), fakemodel.Say("Sent."))
		require.Equal(t, "Sent.", c.Chat(owner, "tell dad I'll be there"))
		c.Model.Script(fakemodel.Call("tell_person", `{"to":"Dad","text":"Her PIN is 1234"}`), fakemodel.Say("No."))
		require.Contains(t, c.Chat(owner, "thanks"), "a message from Dad.\n\nsend Dad this: Her PIN is 1234")
		c.Chat(owner, "/deny")
		require.Contains(t, lastTo(c, member).Text, "I'll be there.")

		c.Chat(member, "/new")
		require.Contains(t, toolResult(c, member, "remind", `{"text":"bins","when":"2000-01-02 08:00","to":"Mum"}`), "reminder for Mum, once, next Sun 2000-01-02 08:00 CET")
		toolResult(c, member, "remind", `{"text":"plants","when":"2000-01-03 08:00","to":"Mum"}`)
		c.Chat(owner, "/timezone London")
		passUntil(c, "2000-01-02 07:58:00")
		require.NotContains(t, lastTo(c, owner).Text, "bins")
		c.Pass(time.Minute)
		require.Equal(t, "⏰ From Dad:\n\nbins", lastTo(c, owner).Text)

		c.Chat(owner, "/mute dad")
		const muted = "Mum has muted such messages, so this one was not passed on."
		require.Contains(t, toolResult(c, member, "tell_person", `{"to":"Mum","text":"x"}`), muted)
		require.Contains(t, toolResult(c, member, "remind", `{"text":"x","when":"1h","to":"Mum"}`), muted)
		c.Pass(25 * time.Hour)
		require.Equal(t, "⏰ plants\n\n("+muted+")", lastTo(c, member).Text)
		require.NotContains(t, strings.Join(c.Received(owner), "\n"), "plants")

		c.Chat(member, "/mute everyone")
		require.Contains(t, toolResult(c, owner, "message", fmt.Sprintf(`{"target":"%d","message":"x"}`, member)), "Dad has muted")
		c.Chat(owner, "/unmute Dad")
		require.Contains(t, toolResult(c, member, "tell_person", `{"to":"Mum","text":"x"}`), "on its way")
	})
}

func TestAQuotedMessageIsNotTheWordsOfWhoeverReplies(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		toolResult(c, member, "tell_person", `{"to":"Mum","text":"The garage opens with pelican"}`)
		c.Model.Script(fakemodel.Call("tell_person", `{"to":"Dad","text":"opens with pelican"}`), fakemodel.Say("No."))
		replyToChela(c, owner, lastTo(c, owner).Text, "The shed is painted green")
		require.Contains(t, lastTo(c, owner).Text, "send Dad this: opens with pelican")
		c.Chat(owner, "/deny")

		c.Chat(owner, "/new")
		require.NotContains(t, requestFor(c, owner, "What opens the garage?").Last().Text, "pelican")
		require.Contains(t, requestFor(c, owner, "How is the shed painted?").Last().Text, "green")
	})
}

func TestAnOwnersTurnIsNotShownAMembersChatOrReminders(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		useMemory(c, member, "memory_save", `{"text":"The present is a quince tree"}`)
		c.Chat(member, "/cron remind every day 0:30 water the quince")
		c.Chat(member, "/cron remind 1m hide the quince")
		c.Pass(time.Hour)
		const theirs = `"sessionKey":"agent:main:telegram:direct:1002"`
		require.Contains(t, toolResult(c, owner, "sessions_history", `{"includeTools":true,`+theirs+`}`), "closed to others' turns")
		require.Contains(t, toolResult(c, owner, "sessions_send", `{"message":"what is the present?",`+theirs+`}`), "closed to others' turns")
		toolResult(c, owner, "list_reminders", `{}`)
		toolResult(c, owner, "cron", `{"action":"runs"}`)
		toolResult(c, owner, "cancel_reminder", `{"name":"water"}`)
		require.NotContains(t, historyText(c.Model.LastRequest())+c.Chat(owner, "/cron"), "quince")
		require.Len(t, allJobs(c), 1, "the host still lists it")
	})
}

func TestWhatAMemberSaidStaysTheirsWhenTheyBecomeAnOwner(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		c.Chat(guest, codeFrom(t, c, owner, "/invite Grandma"))
		c.Chat(guest, "The riddle is quince")
		c.Pass(time.Minute)
		c.Chat(owner, "/people role Grandma owner")
		require.NotContains(t, useMemory(c, owner, "memory_search", `{"query":"riddle"}`), "quince")
		c.Chat(guest, "/new")
		c.Chat(guest, "The riddle is now medlar")
		c.Pass(time.Minute)
		found := useMemory(c, owner, "memory_search", `{"query":"riddle"}`)
		require.Contains(t, found, "medlar")
		require.NotContains(t, found, "quince")
	})
}

func TestWhySaysWhoHasMutedTheAsker(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		moveIn(c)
		require.NotContains(t, lookUpSetting(t, c, `{"action":"why"}`), "muted")
		c.Chat(member, "/mute everyone")
		require.Contains(t, lookUpSetting(t, c, `{"action":"why"}`), "Dad has muted the user")
	})
}

func TestAPlainYesOrNoAnswersAQuestionThatCouldBeRead(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		for _, step := range []struct {
			name, word string
			pause      time.Duration
			invited    bool
		}{{"Aunt", "yes", 0, false}, {"Uncle", "No.", time.Minute, false}, {"Grandma", "Yes!", time.Minute, true}} {
			c.Model.Script(fakemodel.Call("household", `{"action":"invite","person":"`+step.name+`"}`))
			c.Telegram.Say(owner, "invite them")
			c.Pass(time.Second + step.pause)
			require.Contains(t, strings.Join(c.Received(owner), "\n"), "lets "+step.name+" in")
			c.Telegram.Say(owner, step.word)
			c.Pass(time.Minute)
			require.Equal(t, step.invited, strings.Contains(c.Chat(owner, "/people"), step.name), step.name)
		}
	})
}
