package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func dueTimes(t *testing.T, w When, from string, n int) (times []string) {
	t.Helper()
	now, err := time.Parse(time.RFC3339, from)
	require.NoError(t, err)
	require.NoError(t, w.settle(now, time.UTC))
	for range n {
		now = w.Next(now)
		times = append(times, now.In(w.zone()).Format("01-02 15:04 MST"))
	}
	return times
}

func TestTimesOfDaySurviveClockChanges(t *testing.T) {
	const newYork = "America/New_York"
	for _, c := range []struct {
		when When
		from string
		want []string
	}{
		{When{Expr: "0 9 * * *", TZ: "Europe/Berlin"}, "2026-10-24T00:00:00Z", []string{"10-24 09:00 CEST", "10-25 09:00 CET"}},
		{When{Expr: "30 2 * * *", TZ: newYork}, "2027-03-13T12:00:00Z", []string{"03-14 03:00 EDT", "03-15 02:30 EDT"}},
		{When{Expr: "30 2,3 * * *", TZ: newYork}, "2027-03-13T12:00:00Z", []string{"03-14 03:00 EDT", "03-14 03:30 EDT", "03-15 02:30 EDT"}},
		{When{Expr: "30 3 * * *", TZ: newYork}, "2027-03-13T12:00:00Z", []string{"03-14 03:30 EDT", "03-15 03:30 EDT"}},
		{When{Expr: "30 1 * * *", TZ: newYork}, "2026-10-31T12:00:00Z", []string{"11-01 01:30 EDT", "11-02 01:30 EST"}},
		{When{Expr: "30 * * * *", TZ: newYork}, "2026-11-01T05:00:00Z", []string{"11-01 01:30 EDT", "11-01 01:30 EST", "11-01 02:30 EST"}},
		{When{At: "2h", TZ: newYork}, "2026-11-01T04:30:00Z", []string{"11-01 01:30 EST"}},
		{When{At: "2027-01-31 09:00", TZ: newYork}, "2026-11-01T04:30:00Z", []string{"01-31 09:00 EST"}},
		{When{Expr: "0 0 13 * 5"}, "2026-01-08T00:00:00Z", []string{"01-09 00:00 UTC", "01-13 00:00 UTC"}},
		{When{Expr: "0 0 9 * * SUN"}, "2026-01-08T00:00:00Z", []string{"01-11 09:00 UTC"}},
		{When{EveryMs: 5400_000}, "2026-01-08T00:10:00Z", []string{"01-08 01:40 UTC", "01-08 03:10 UTC"}},
	} {
		require.Equal(t, c.want, dueTimes(t, c.when, c.from, len(c.want)), "%+v", c.when)
	}
}

func TestABadScheduleSaysWhatToWrite(t *testing.T) {
	for want, w := range map[string]When{
		"nine o'clock":   {Expr: "61 * * * *"},
		`"20m"`:          {At: "tomorrow-ish"},
		"milliseconds":   {EveryMs: 60},
		"Europe/Berlin":  {At: "1h", TZ: "Berlin"},
		"needs a schedu": {},
	} {
		require.ErrorContains(t, w.settle(time.Now(), time.UTC), want)
	}
}

func TestAPromiseIsToldFromAnOffer(t *testing.T) {
	for _, reply := range []string{"Sure, I’ll remind you at five.", "Done! I've set a daily reminder.", "Ich erinnere dich morgen.", "好的，我会在五点提醒你。"} {
		require.True(t, promises(reply), reply)
	}
	for _, reply := range []string{"I can remind you if you like.", "That reminds me of a poem.", "No reminder was found."} {
		require.False(t, promises(reply), reply)
	}
}
