package netguard_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/safety/netguard"
)

func TestAnAddressHasOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"news.test/a?b=c d#e":       "https://news.test/a?b=c%20d#e",
		"HTTP://News.TEST.:8080/A":  "http://news.test:8080/A",
		"https://bücher.test/":      "https://xn--bcher-kva.test/",
		"http://[2001:db8::1]:81/x": "http://[2001:db8::1]:81/x",
		"http://my_host.test":       "http://my_host.test",
	} {
		address, err := netguard.ParseURL(text)
		require.NoError(t, err, text)
		require.Equal(t, want, address.String())
	}
	for _, text := range []string{
		"", "file:///notes.txt", "chrome://version", "javascript:alert(1)", "data:text/html,x", "view-source:http://news.test",
		"ftp://news.test", "http://", "http://2130706433/", "http://0x7f.1/", "http://0177.0.0.1/", "http://a b.test/",
	} {
		_, err := netguard.ParseURL(text)
		require.Error(t, err, text)
	}
}
