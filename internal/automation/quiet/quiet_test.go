package quiet_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/automation/quiet"
)

func TestTheQuietEndsByTheClockOnTheWall(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	night := quiet.Config{Start: 22 * 60, End: 7 * 60}
	for _, c := range []struct {
		hours quiet.Config
		now   string
		left  time.Duration
	}{
		{night, "2026-06-01 21:59", 0}, {night, "2026-06-01 22:00", 9 * time.Hour}, {night, "2026-06-02 06:59", time.Minute}, {night, "2026-06-02 07:00", 0},
		{night, "2026-03-28 22:00", 8 * time.Hour}, {night, "2026-10-24 22:00", 10 * time.Hour},
		{quiet.Config{Start: 60, End: 150}, "2026-03-29 01:30", 30 * time.Minute},
		{quiet.Config{Start: 13 * 60, End: 15 * 60}, "2026-06-01 14:00", time.Hour}, {quiet.Config{}, "2026-06-01 00:00", 0},
	} {
		now, err := time.ParseInLocation("2006-01-02 15:04", c.now, berlin)
		require.NoError(t, err)
		require.Equal(t, c.left, c.hours.Left(now), c.now)
	}
}
