package wording

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func wednesday(t testing.TB) time.Time {
	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	// It is Thursday already in UTC, and the clocks went forward three days ago.
	return time.Date(2026, 3, 11, 22, 30, 0, 0, zone)
}

func TestPeriodsAreReadInTheSpeakersZone(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-03-11 00 to 2026-03-12 00": {"what did we talk about today?", "Worüber haben wir heute geredet?", "de quoi a-t-on parlé aujourd’hui", "我们今天聊了什么", "on 2026-03-11"},
		"2026-03-11 00 to 2026-03-11 12": {"this morning", "heute Morgen"},
		"2026-03-10 00 to 2026-03-11 00": {"Yesterday's chat", "qu'ai-je dit hier", "о чём мы говорили вчера", "on Tuesday", "昨日何を話しましたか"},
		"2026-03-10 17 to 2026-03-11 06": {"last night", "anoche"},
		"2026-03-09 00 to 2026-03-10 00": {"the day before yesterday", "two days ago", "vor 2 Tagen habe ich", "il y a deux jours", "March 9th", "the 9th of March", "el 9 de marzo de 2026"},
		"2026-03-08 00 to 2026-03-09 00": {"last Sunday"},
		"2026-03-04 00 to 2026-03-05 00": {"last Wednesday"},
		"2026-03-02 00 to 2026-03-09 00": {"last week", "la semana pasada", "на прошлой неделе", "上周"},
		"2026-03-07 00 to 2026-03-09 00": {"at the weekend"},
		"2026-03-01 00 to 2026-04-01 00": {"in March", "this month", "was war im März", "3月"},
		"2025-03-01 00 to 2025-04-01 00": {"last March", "March 2025"},
		"2025-05-01 00 to 2025-06-01 00": {"in May"},
		"2025-12-01 00 to 2026-01-01 00": {"three months ago"},
		"2026-01-01 00 to 2026-03-12 00": {"since January"},
		"2026-03-08 00 to 2026-03-12 00": {"in the last 3 days"},
		"":                               {"May I ask?", "ask April", "ist das hier gut", "tomorrow", "in March 2031", "for two days", "2026-13-45"},
	} {
		for _, text := range texts {
			got := ""
			if p := Read(text, wednesday(t)).Period; !p.IsZero() {
				got = p.From.Format("2006-01-02 15") + " to " + p.To.Format("2006-01-02 15")
			}
			assert.Equal(t, want, got, text)
		}
	}
}

func TestTheSubjectIsWhatRemains(t *testing.T) {
	for text, want := range map[string]string{
		"Who serviced the boiler?":                 "serviced boiler",
		"Wer hat die Heizung gewartet?":            "heizung gewartet",
		"Where's my hat?":                          "hat",
		"What did I say about the dog in January?": "dog",
		"What did we talk about last week?":        "",
		"Thanks, that's great":                     "",
		"奶奶什么时候吃药？":                                "奶奶 吃药",
	} {
		assert.Equal(t, want, strings.Join(Read(text, wednesday(t)).Subject, " "), text)
	}
	require.True(t, Read("What did I tell you today?", wednesday(t)).LooksBack)
	require.False(t, Read("Tell me a joke today", wednesday(t)).LooksBack)
}

func TestEachLanguageHasAllItsNames(t *testing.T) {
	for _, l := range languages {
		require.Len(t, strings.Fields(string(l.periods)), len(calendar{wednesday(t)}.named()), l.periods)
		require.Len(t, strings.Fields(string(l.months)), 12, l.months)
		require.Contains(t, []int{0, 7}, len(strings.Fields(string(l.weekdays))), l.weekdays)
	}
}

func FuzzAPeriodHasBegunAndEndsLater(f *testing.F) {
	f.Add("since the 31st of February 2024, 999 months ago")
	f.Add("\xff上周3月")
	now := wednesday(f)
	f.Fuzz(func(t *testing.T, text string) {
		if p := Read(text, now).Period; !p.IsZero() {
			require.True(t, !p.From.After(now) && p.From.Before(p.To), p)
		}
	})
}
