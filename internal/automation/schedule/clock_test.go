package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAJobKeepsTheHostsZoneByName(t *testing.T) {
	for _, tz := range []string{"Asia/Tokyo", ":/usr/share/zoneinfo/Asia/Tokyo"} {
		t.Setenv("TZ", tz)
		w := When{Expr: "0 9 * * *"}
		require.NoError(t, w.settle(time.Now(), time.FixedZone("Local", 9*3600)))
		require.Equal(t, "Asia/Tokyo", w.TZ)
	}
}
