package web

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheCacheIsBoundedPrivateAndEndsUpEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := cache{ttl: time.Minute}
		for _, text := range []string{"small", strings.Repeat("x", 1<<20)} {
			for i := range 100 {
				c.put(cacheKey{1, strconv.Itoa(i)}, text)
			}
			require.Len(t, c.entries, min(cacheEntries, cacheBytes/len(text)))
		}
		_, own := c.get(cacheKey{1, "99"})
		_, foreign := c.get(cacheKey{2, "99"})
		require.True(t, own)
		require.False(t, foreign)
		time.Sleep(time.Minute)
		synctest.Wait()
		require.Empty(t, c.entries)
	})
}
