package app_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/apptest"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
	"github.com/chela-agent/chela/internal/turn"
)

// acts has the model answer a message of the owner's with one call of `message`, and returns its result.
func acts(c *apptest.Chela, members, args string) (faketelegram.Update, string) {
	c.Model.Script(fakemodel.Call("use_tool", `{"name":"message","arguments":`+args+`}`), fakemodel.Say(turn.NoReply))
	said := c.Telegram.Push(owner, members)
	c.Pass(time.Minute)
	return said, c.Model.LastRequest().Last().Text
}

func quoting(m faketelegram.Message) string {
	return fmt.Sprintf(`"text":"this one","reply_to_message":{"message_id":%d,"from":%s,"text":"…"}`, m.ID, faketelegram.BotJSON)
}

func TestTheModelReactsQuotesEditsAndDeletes(t *testing.T) {
	apptest.Run(t, "", func(t *testing.T, c *apptest.Chela) {
		said, _ := acts(c, `"text":"thanks"`, `{"action":"react","emoji":"❤️"}`)
		require.Equal(t, []string{"❤"}, c.Telegram.Reactions(said.Message()))
		require.Empty(t, c.Received(owner))

		said, _ = acts(c, `"text":"done"`, `{"action":"react","emoji":":white_check_mark:"}`)
		require.Equal(t, []string{"✅"}, c.Received(owner), "Telegram has no such reaction")
		require.Equal(t, said.Message(), c.Telegram.Sent(owner)[0].ReplyTo)
		c.Telegram.Forget()

		said, result := acts(c, `"text":"when?"`, `{"message":"At seven.","replyTo":"current"}`)
		require.Equal(t, said.Message(), c.Telegram.Sent(owner)[0].ReplyTo)
		c.Model.Script(fakemodel.Say(strings.Repeat("A long story. ", 500)))
		c.Chat(owner, "go on")
		c.Chat(owner, "/status")
		require.Len(t, c.Received(owner), 4)

		c.Restart()
		_, refusal := acts(c, `"text":"fix it"`, `{"action":"edit","message":"A short story."}`)
		require.Regexp(t, `say which message.*\n\w+ "A long story.*\n\w+ "At seven."$`, refusal)
		acts(c, `"text":"shorter"`, `{"action":"edit","message":"A brief story.","messageId":"last"}`)
		acts(c, `"text":"plainer"`, `{"action":"edit","message":"A short story.","messageId":"BRIEF story"}`)
		acts(c, `"text":"no, eight"`, `{"action":"edit","message":"At eight.","messageId":"`+regexp.MustCompile(`m[0-9a-f]{10}`).FindString(result)+`"}`)
		require.Equal(t, []string{"At eight.", "A short story."}, c.Received(owner)[:2])
		require.Len(t, c.Received(owner), 3)

		acts(c, quoting(c.Telegram.Sent(owner)[0]), `{"action":"delete"}`)
		require.Equal(t, "A short story.", c.Received(owner)[0])

		for args, refusal := range map[string]string{
			`{"action":"edit","message":"Allow this"}`:  "not one of your replies",
			`{"action":"delete","messageId":"current"}`: "not one of your replies",
			`{"action":"delete","messageId":"1000001"}`: "say which message",
			`{"action":"react","emoji":"well done"}`:    "give one emoji",
			`{"action":"pin"}`:                          `"send", "react", "edit" or "delete"`,
			`{"action":"delete","target":"1002"}`:       "name the message as",
		} {
			c.Model.Script(fakemodel.Call("message", args), fakemodel.Say(turn.NoReply))
			c.Telegram.Push(owner, quoting(c.Telegram.Sent(owner)[1]))
			c.Pass(time.Minute)
			require.Contains(t, c.Model.LastRequest().Last().Text, refusal, args)
		}

		c.Telegram.Forget()
		acts(c, `"text":"again"`, `{"action":"edit","message":"A tale.","messageId":"last"}`)
		require.Len(t, c.Received(owner), 1)
		require.Regexp(t, `(?s)^I could not change my message \(.*not found.*It should read:\n\nA tale.$`, c.Received(owner)[0])
	})
}

func TestAReplyQuotesItsMessageByTagOrSetting(t *testing.T) {
	long := strings.Repeat("A long story. ", 500)
	for mode, want := range map[string][]bool{"off": {false, false}, "first": {true, false}, "all": {true, true}} {
		t.Run(mode, func(t *testing.T) {
			apptest.Run(t, `channels: {telegram: {replyToMode: "`+mode+`"}}`, func(t *testing.T, c *apptest.Chela) {
				c.Model.Script(fakemodel.Say(long), fakemodel.Say("[[reply_to_current]] Yes."))
				first := c.Telegram.Say(owner, "one")
				c.Pass(time.Minute)
				second := c.Telegram.Say(owner, "two")
				c.Pass(time.Minute)
				sent := c.Telegram.Sent(owner)
				require.Equal(t, want, []bool{sent[0].ReplyTo == first.Message(), sent[1].ReplyTo == first.Message()})
				require.Equal(t, "Yes.", sent[2].Text)
				require.Equal(t, second.Message(), sent[2].ReplyTo)
			})
		})
	}
}

func TestInAGroupOnlyAnOwnerHasAReplyChanged(t *testing.T) {
	const group = -100
	apptest.Run(t, `channels: {telegram: {groups: {"-100": {}}}}, permissions: {roles: {member: {tools: ["message"]}}}`, func(t *testing.T, c *apptest.Chela) {
		c.Model.Script(fakemodel.Say("Bedtime is at eight."))
		c.Telegram.Post(group, 0, owner, `"text":"@fake_bot when?"`)
		c.Pass(time.Minute)
		for _, try := range []struct {
			user int64
			want string
		}{{member, "Bedtime is at eight."}, {owner, "Bedtime is at ten."}} {
			c.Model.Script(fakemodel.Call("message", `{"action":"edit","messageId":"last","message":"Bedtime is at ten."}`), fakemodel.Say(turn.NoReply))
			c.Telegram.Post(group, 0, try.user, `"text":"@fake_bot make it ten"`)
			c.Pass(time.Minute)
			require.Equal(t, []string{try.want}, c.Received(group))
		}
	})
}
