package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

// gets returns the first message with some words that a user gets once f has begun.
func (in *install) gets(user int64, words string, f func()) (message faketelegram.Message) {
	in.t.Helper()
	before := len(in.telegram.Sent(user))
	f()
	in.await(words, func() bool {
		news := in.telegram.Sent(user)[before:]
		i := slices.IndexFunc(news, func(m faketelegram.Message) bool { return strings.Contains(m.Text, words) })
		if i >= 0 {
			message = news[i]
		}
		return i >= 0
	})
	return message
}

func TestAHouseholdInTwoZonesNeedsOnlyItsChats(t *testing.T) {
	const mum, dad, done = owner, 2002, "That is done."
	in := newInstall(t, "")
	running := in.gateway()
	types := func(user int64, text, words string) string {
		t.Helper()
		return in.gets(user, words, func() { in.telegram.Say(user, text) }).Text
	}
	asks := func(user int64, text string, calls ...fakemodel.Reply) {
		t.Helper()
		in.model.Script(append(calls, fakemodel.Say(done))...)
		types(user, text, done)
	}

	types(mum, "/name Mum", "Mum")
	types(mum, "/timezone Berlin", "Europe/Berlin")
	code := regexp.MustCompile(`start=(\S+)`).FindStringSubmatch(types(mum, "/invite Dad", "start="))[1]
	types(dad, "/start "+code, "Welcome, Dad")
	types(dad, "/timezone New York", "America/New_York")

	in.gets(dad, "From Mum", func() {
		asks(mum, "tell Dad that dinner is at seven", call("tell_person", `{"to":"Dad","text":"dinner is at seven"}`))
	})
	asks(mum, "remind Dad tomorrow at eight about the bins", call("remind", `{"text":"the bins","when":"tomorrow 8:00","to":"Dad"}`))
	require.Regexp(t, `reminder for Dad, once, next .* 08:00 E[SD]T`, in.model.LastRequest().Last().Text)

	types(mum, "/list add shared shopping: milk", "milk")
	asks(dad, "The safe's word is quince", call("memory_save", `{"text":"The word for the safe is quince"}`))
	asks(mum, "The gas company serviced the boiler", call("memory_save", `{"text":"The boiler was serviced by the gas company, contract K-7781"}`))
	reminder := in.gets(dad, "⏰", func() {
		in.telegram.Say(dad, "/cron remind "+time.Now().Add(3*time.Second).Format(time.RFC3339)+" tea")
	})

	running.kill()
	in.gateway()
	calls := len(in.model.Requests())
	in.telegram.Press(dad, reminder.Buttons["Snooze 1 hour"])
	in.await("the reminder to be snoozed", func() bool {
		return strings.Contains(strings.Join(faketelegram.Texts(in.telegram.Sent(dad)), ""), "Snoozed until")
	})
	require.Contains(t, types(dad, "/list add shopping: eggs", "eggs")+types(dad, "/list shopping", "eggs"), "milk")
	require.Len(t, in.model.Requests(), calls)

	const both = "Who serviced the boiler? What is the word for the safe?"
	for user, known := range map[int64][2]string{dad: {"quince", "K-7781"}, mum: {"K-7781", "quince"}} {
		types(user, "/new", "")
		asks(user, both)
		require.Contains(t, string(in.model.LastRequest().Body), known[0])
		require.NotContains(t, string(in.model.LastRequest().Body), known[1])
	}
}
