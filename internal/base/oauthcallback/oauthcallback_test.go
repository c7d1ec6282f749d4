package oauthcallback_test

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/oauthcallback"
)

func TestAnAddressIsReadAsPeoplePasteIt(t *testing.T) {
	for _, pasted := range []string{
		"http://127.0.0.1:5/auth/callback?code=a%2Bb&state=s",
		"127.0.0.1:5/auth/callback?code=a%2Bb&state=s#",
		"  'http://127.0.0.1:5/auth/callback?code=a%2Bb&state=s'\r\n",
		"<http://127.0.0.1:5/auth/callback?code=a%2\n  Bb&state=s>",
	} {
		require.Equal(t, url.Values{"code": {"a+b"}, "state": {"s"}}, oauthcallback.Parse(pasted), pasted)
	}
	require.Empty(t, oauthcallback.Parse("what now"))
}
