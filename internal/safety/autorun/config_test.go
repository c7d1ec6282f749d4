package autorun

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyPlainAndHarmlessLinesMayBeNewInAConfig(t *testing.T) {
	const old = "[alias]\n\tlong = !a \\\n b\n[core]\n\tpager = less\n"
	for fresh, harmless := range map[string]bool{
		old + "[user]\r\n\tname = Zoë\r\n# a comment\n":     true,
		old + "[branch \"a/b\"]\n\tremote = origin\n":       true,
		old + "\teditor = x\n":                              false,
		old + "[CORE]\n\tPager = x\n":                       false,
		old + "[core] pager = x\n":                          false,
		old + "[user]\n# \\\n[core]\n\tname = x\n":          false,
		old + "[user]\n\tname = a\\\\\n[core]\npager = x\n": false,
		old + "[user]\n\tname = a\r[core]\rpager = x\n":     false,
		old + "[remote \"o\"]\n\turl = ext:\"\":x\n":        false,
		old + "[user]\n\tname = a \\":                       false,
		"[alias]\n\tlong = !a \\\n\tname = b\n":             false,
		"[filter \"x\"]\n\tpager = less\n":                  false,
		"\ufeff[core]\n\tbare = true\n":                     false,
	} {
		err := CheckConfig("/p/.git", []byte(old), []byte(fresh))
		require.Equal(t, harmless, err == nil, "%q: %v", fresh, err)
	}
}
