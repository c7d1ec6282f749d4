package zones

import (
	"testing"
	_ "time/tzdata"

	"github.com/stretchr/testify/require"
)

func TestAZoneIsFoundAsPeopleNameIt(t *testing.T) {
	for text, want := range map[string]string{
		"Europe/Berlin": "Europe/Berlin", "america/new york": "America/New_York", "Europe/Munich": "Europe/Berlin", "utc": "UTC",
		"münchen": "Europe/Berlin", "New York": "America/New_York", "London": "Europe/London", "London, Canada": "America/Toronto",
		"Portland Maine": "America/New_York", "Portland, OR": "America/Los_Angeles", "Sao Paulo.": "America/Sao_Paulo",
		"Japan": "Asia/Tokyo", "Москва": "Europe/Moscow", "北京": "Asia/Shanghai", "US/Pacific": "US/Pacific",
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			place, err := Find(text)
			require.NoError(t, err)
			require.Equal(t, want, place.Zone.String())
		})
	}
}

func TestWhatIsUnclearIsRefusedWithTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"Springfield": `"Springfield, Missouri" or "Springfield, Massachusetts"`, "USA": "different clocks", "EST": "when your clocks change",
		"UTC+2": "when your clocks change", "Qwxz": "name a larger city", "../../etc/passwd": "name a larger city", "Local": "name a larger city", "": "name a city",
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			_, err := Find(text)
			require.ErrorContains(t, err, want)
		})
	}
}

func TestAPositionTakesTheZoneOfTheNearestCity(t *testing.T) {
	place, found := At(40.69, -74.04)
	require.True(t, found)
	require.Equal(t, "America/New_York", place.Zone.String())
	_, found = At(-40, -130)
	require.False(t, found, "it is in the middle of an ocean")
}

func TestEveryCityHasAZoneThatLoads(t *testing.T) {
	count := 0
	for c := range cities() {
		_, err := Load(c.zone)
		require.NoError(t, err, c.name)
		count++
	}
	require.Greater(t, count, 30_000)
}
