package whatsapp_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/extend/whatsapp"
	"github.com/chela-agent/chela/internal/turn"
)

func TestANumberCountsHoweverItIsWritten(t *testing.T) {
	for _, written := range []string{
		ana, "15551234567", " +1 (555) 123-4567", "001 555.123.4567", "\u202a+1\u00a0555\u2011123\u20114567\u202c", "+1 (0) 555 123 4567",
		"whatsapp:+15551234567", anaPhone, "15551234567:3@s.whatsapp.net", "15551234567@c.us",
	} {
		c := whatsapp.Config{Config: channel.Config{AllowFrom: []string{written, "*", anaLID}, UserRoles: map[string]turn.Role{written: turn.Owner}}}
		require.NoError(t, c.Validate(), written)
		require.Equal(t, []string{ana, "*", anaLID}, c.Common().AllowFrom)
		require.Equal(t, map[string]turn.Role{ana: turn.Owner}, c.Common().UserRoles)
	}
	for _, written := range []string{"0170 1234567", "Ana", "+12", family} {
		c := whatsapp.Config{Config: channel.Config{AllowFrom: []string{written}}}
		require.ErrorContains(t, c.Validate(), "with its country code", written)
	}
	twice := whatsapp.Config{Config: channel.Config{UserRoles: map[string]turn.Role{ana: turn.Owner, anaPhone: turn.Member}}}
	require.ErrorContains(t, twice.Validate(), "twice, with different roles")
}

func TestMarkdownBecomesWhatsAppsMarkup(t *testing.T) {
	var c whatsapp.Config
	c.SetDefaults()
	for source, want := range map[string]string{
		"**a** *b* ~~c~~ `d` [e](https://e.test/_a_)": "[Chela] *a* _b_ ~c~ `d` e (https://e.test/_a_)",
		"> one\n> two":      "[Chela]\n> one\n> two",
		"```go\na * b\n```": "[Chela]\n```a * b```",
	} {
		require.Equal(t, want, whatsapp.New(&c, channel.Link{}).Split(source)[0].Markup)
	}
	for _, chunk := range whatsapp.New(&c, channel.Link{}).Split(strings.Repeat("**a** b ", 2000)) {
		require.LessOrEqual(t, len(chunk.Markup), c.TextChunkLimit)
	}
}

func TestEveryPackageIsPinnedByItsHashAndNamesNoRegistry(t *testing.T) {
	var lock struct {
		Packages map[string]struct{ Version, Integrity, Resolved string }
	}
	data, err := os.ReadFile("fetch/package-lock.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &lock))
	require.True(t, strings.HasSuffix(whatsapp.ProgramDir(""), "baileys-"+lock.Packages["node_modules/baileys"].Version))
	delete(lock.Packages, "")
	for name, p := range lock.Packages {
		require.True(t, strings.HasPrefix(p.Integrity, "sha512-"), name)
		require.Empty(t, p.Resolved, name)
	}
}
