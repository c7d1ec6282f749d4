package schedule

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// thursday is 10:31 on Thursday, 25 March 2027, in Berlin, three days before the clocks jump.
var thursday = time.Date(2027, 3, 25, 9, 31, 0, 0, time.UTC)

// reading returns the time that a phrase names, the rule by which it repeats, or the refusal.
func reading(text string) string {
	when, err := ParseWhen(text)
	when.TZ = "Europe/Berlin"
	if err == nil {
		err = when.settle(thursday, time.UTC)
	}
	switch {
	case err != nil:
		return "refused: " + err.Error()
	case when.Kind == at:
		due, _ := time.Parse(time.RFC3339, when.At)
		return when.local(due.UnixMilli())
	}
	return strings.TrimSuffix(when.String(), " Europe/Berlin")
}

func TestTimesAsPeopleSayThem(t *testing.T) {
	for want, phrases := range map[string][]string{
		"Thu 2027-03-25 10:51 CET":  {"20m", "in 20 minutes", "In 20 min", "20 minutes from now", "+20m"},
		"Thu 2027-03-25 11:01 CET":  {"in half an hour", "30 mins"},
		"Thu 2027-03-25 12:01 CET":  {"in an hour and 30 minutes", "1.5 hours", "1h30m", "in 1h30"},
		"Thu 2027-03-25 12:00 CET":  {"noon", "at 12", "12pm", "today at midday"},
		"Thu 2027-03-25 20:00 CET":  {"20:00", "8pm", "8 p.m.", "tonight at 8", "this evening at 8", "Thursday 8 PM", "at 20"},
		"Fri 2027-03-26 00:00 CET":  {"midnight", "tonight at 12", "12am", "12 in the morning"},
		"Fri 2027-03-26 08:30 CET":  {"8:30", "tomorrow 8:30", "8.30am tomorrow", "Tomorrow morning at 8:30.", "Fri 2027-03-26 08:30", "2027-03-26T08:30"},
		"Fri 2027-03-26 09:00 CET":  {"tomorrow", "on Friday", "2027-03-26", "the 26th", "on the 26"},
		"Sat 2027-03-27 10:00 CET":  {"Saturday 10am", "next sat at 10:00", "day after tomorrow 10:00", "in 2 days at 10:00"},
		"Mon 2027-03-29 07:00 CEST": {"Monday 7:00", "in 4 days at 7am"},
		"Thu 2027-04-01 09:00 CEST": {"Thursday 9:00", "next Thursday", "April 1", "1st of April at 9am", "1 Apr 2027 9:00", "April 1st, 2027"},
		"Thu 2027-04-01 20:00 CEST": {"next Thursday 8pm"},
		"Tue 2028-02-29 09:00 CET":  {"February 29"},
		"Tue 2028-03-14 09:00 CET":  {"March 14 at 9:00", "14 march 9am"},

		"0 21 * * *":         {"every day 21:00", "daily at 9pm", "each night", "everyday 9:00 PM", "0 21 * * *"},
		"0 7 * * *":          {"every morning at 7"},
		"0 8,20 * * *":       {"every day at 8am and 8pm"},
		"15 7 * * 2":         {"every Tuesday 7:15", "Tuesdays at 7:15am", "every week on Tuesday 7:15 in the morning"},
		"30 8 * * 1,2,3,4,5": {"weekdays 8:30", "every weekday at 8:30"},
		"0 18 * * 1,4":       {"every Mon and Thurs 6pm"},
		"0 10 * * 0,6":       {"every weekend 10:00"},
		"0 9 1 * *":          {"monthly on the 1st", "on the 1st of every month at 9:00"},
		"0 9 L * *":          {"the last day of every month", "monthly on the last day"},
		"0 9 14 3 *":         {"every year on March 14"},
		"every 2h":           {"every 2 hours"},
		"every 1h":           {"hourly", "every hour"},
	} {
		for _, text := range phrases {
			require.Equal(t, want, reading(text), text)
		}
	}
}

func TestATimeThatIsUnclearIsRefusedAndNotGuessed(t *testing.T) {
	for text, want := range map[string]string{
		"tomorrow at 5":                      `Write "5:00" or "17:00"`,
		"after lunch":                        `is not a time. Write it like "20m"`,
		"tomorrow 8:00 Tokyo time":           "is not a time",
		"03/04 9:00":                         "is not a time",
		"":                                   "is not a time",
		"every morning and evening":          "is not a time",
		"every monday 9:00 and friday 17:00": "is not a time",
		"in 20":                              "is not a time",
		"20":                                 "is not a time",
		"next weekday 8:00":                  "is not a time",
		"monthly on the 31st":                "Not every month has a day 31",
		"the last day":                       "is not a time",
		"25:00":                              "is not a time",
		"in March":                           "is not a time",
		"every other Monday":                 "is not a time",
		"every 2 weeks on Monday":            "is not a time",
		"February 30":                        "There is no 30 February",
		"Monday 2027-03-26 9:00":             "2027-03-26 is a Friday, not a Monday",
		"Monday and Friday 9:00":             "several times",
		"every day 8:00 and 20:30":           "several times",
		"every week":                         "Say on which days",
		"every Friday at midnight":           "Name the day on which that hour falls",
		strings.Repeat("at ", 1<<20):         "A time may take 200 bytes",
	} {
		require.Contains(t, reading(text), want, text[:min(len(text), 40)])
	}
}

func TestTheTimeIsCutFromACommandsText(t *testing.T) {
	for text, want := range map[string][2]string{
		"20m 2 hours of piano":         {"20m", "2 hours of piano"},
		"in 20 minutes tea":            {"in 20 minutes", "tea"},
		"2027-01-31 09:00 call":        {"2027-01-31 09:00", "call"},
		"tomorrow 8:30 the bins":       {"tomorrow 8:30", "the bins"},
		"in 2 days at 9:00 vote":       {"in 2 days at 9:00", "vote"},
		"20m at the door":              {"20m", "at the door"},
		"every Monday 7:00 take  bins": {"every Monday 7:00", "take  bins"},
		"in 1 hour 30 minutes tea":     {"in 1 hour 30 minutes", "tea"},
		"in 2 days 9:00 go":            {"in 2 days 9:00", "go"},
		"2 days 3 eggs":                {"2 days", "3 eggs"},
		"friday 9:00 weekly report":    {"friday 9:00", "weekly report"},
		"friday weekly report":         {"friday", "weekly report"},
		"tomorrow 8:30 night cream":    {"tomorrow 8:30", "night cream"},
		"tomorrow 8:30 pm cream":       {"tomorrow 8:30 pm", "cream"},
		"8:30 tomorrow bins":           {"8:30 tomorrow", "bins"},
		"8:30 sun cream":               {"8:30", "sun cream"},
		"every day 8am and 8pm pills":  {"every day 8am and 8pm", "pills"},
		"tomorrow at 5 call mum":       {"tomorrow at 5", "call mum"},
		"every day at 8 pills":         {"every day at 8", "pills"},
		"tomorrow at 25:00 x":          {"tomorrow at 25:00", "x"},
		"":                             {"", ""},
		"soon tea":                     {"soon", "tea"},
	} {
		when, rest := cutTime(text)
		require.Equal(t, want, [2]string{when, rest})
	}
}

func TestARuleIsShownInWords(t *testing.T) {
	for expr, want := range map[string]string{
		"5 8,20 * * *": "every day at 8:05, 20:05", "30 8 * * 1-5": "every weekday at 8:30", "0 18 * * 1,7": "every Mon, Sun at 18:00",
		"0 9 1 * *": "every month on day 1 at 9:00", "0 9 L * *": "on the last day of every month at 9:00", "0 9 14 3 *": "every year on 14 March at 9:00",
		"*/5 * * * *": "", "0 9 1 * 1": "", "0 9 * 3 *": "",
	} {
		words, _ := inWords(expr)
		require.Equal(t, want, words)
	}
	require.Equal(t, []string{"01-31 09:00 UTC", "02-28 09:00 UTC"}, dueTimes(t, When{Expr: "0 9 L * *"}, "2027-01-02T00:00:00Z", 2))
}

func FuzzAnyPhraseIsReadOrRefused(f *testing.F) {
	f.Add("every Tuesday 7:15")
	f.Add("1st of April at 9am")
	f.Fuzz(func(t *testing.T, text string) {
		require.NotEmpty(t, reading(text))
		_, rest := cutTime(text)
		require.Contains(t, text, rest)
	})
}
