package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhichSchedulesFireNoMoreOften(t *testing.T) {
	for _, c := range []struct {
		old, next string
		want      bool
	}{
		{"0 7 * * *", "0 8 * * *", true},
		{"0 7 * * *", "0 6 * * 1-5", true},
		{"0 7 * * 1", "0 7 * * 5", true},
		{"0 7 1 * *", "0 7 15 * *", true},
		{"0 7 * * 1-5", "0 7 * * *", false},
		{"0 7 * * *", "0 7,19 * * *", false},
		{"0 7 1 3 *", "0 7 1 * *", false},
		{"0 7 * * *", "* 7 1 1 *", false},
	} {
		// The clocks go forward in the night after the second of these.
		for _, now := range []time.Time{time.Date(2027, 1, 1, 6, 30, 0, 0, time.UTC), time.Date(2027, 3, 27, 6, 30, 0, 0, time.UTC)} {
			old, next := When{Kind: cronKind, Expr: c.old, TZ: "Europe/Berlin"}, When{Kind: cronKind, Expr: c.next, TZ: "Europe/Berlin"}
			require.Equal(t, c.want, next.noMoreOftenThan(old, now), "%s to %s at %s", c.old, c.next, now)
		}
	}
}
