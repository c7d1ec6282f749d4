package cli

import (
	"bufio"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/testkit/fakemattermost"
)

// addChannel types some lines, and then ends the input with last. It returns what was said and saved.
func addChannel(t *testing.T, name, owner string, last error, lines ...string) (said, saved string, err error) {
	dir := t.TempDir()
	t.Setenv("CHELA_HOME", dir)
	var out strings.Builder
	keys := io.MultiReader(strings.NewReader(strings.Join(append(lines, ""), "\n")), iotest.ErrReader(last))
	a := accountSetup{id: "default", owner: owner, values: map[string]string{}, console: &console{out: &out, input: &input{}, lines: bufio.NewReader(keys)}}
	a.Service, err = findChannel(name)
	require.NoError(t, err)
	err = a.run(t.Context(), &out)
	data, _ := os.ReadFile(filepath.Join(dir, config.FileName))
	return out.String(), string(data), err
}

func TestAWrongAnswerIsAskedAgain(t *testing.T) {
	server := httptest.NewServer(&fakemattermost.Server{})
	defer server.Close()
	said, saved, err := addChannel(t, "mattermost", "", io.EOF,
		"", strings.TrimPrefix(server.URL, "http://"), server.URL+"/team", fakemattermost.Token,
		server.URL+"/team/channels/town-square", "", "@nobody", "chela", "@Person")
	require.NoError(t, err, said)
	require.Regexp(t, `(?s)baseUrl is needed.*\nchannels.mattermost.baseUrl: .*Bot token.*without a team or a channel.*is nobody.*is a bot.*Saved`, said)
	require.NotContains(t, said, "CHELA__")
	require.Regexp(t, fakemattermost.Person+`"?: "owner"`, saved)

	said, _, err = addChannel(t, "signal", "", io.EOF, "07700 900123")
	require.ErrorContains(t, err, "country code")
	require.NotContains(t, said+err.Error(), "CHELA__")
	require.Equal(t, 2, strings.Count(said, "The bot's phone number"))
}

func TestNothingIsSavedAfterAWrongOwnerOrCtrlC(t *testing.T) {
	server := httptest.NewServer(&fakemattermost.Server{})
	defer server.Close()
	for _, c := range []struct {
		flag, typed string
		last        error
		want        string
	}{{"@nobody", "", io.EOF, "is nobody"}, {"", "@nobody", io.EOF, "is nobody"}, {"", "", errInterrupted, "interrupted"}} {
		_, saved, err := addChannel(t, "mattermost", c.flag, c.last, strings.Fields(server.URL+" "+fakemattermost.Token+" "+c.typed)...)
		require.ErrorContains(t, err, c.want)
		require.Empty(t, saved)
	}
}

func TestANameIsNoOwnersID(t *testing.T) {
	for name, id := range map[string]string{"telegram": "42", "discord": "42", "slack": "U0123", "matrix": "@ana:a.test", "mail": "ana@a.test"} {
		service, err := findChannel(name)
		require.NoError(t, err)
		a := accountSetup{Service: service}
		found, err := a.findUser(t.Context(), nil, name+":"+id)
		require.NoError(t, err)
		require.Equal(t, id, found)
		_, err = a.findUser(t.Context(), nil, "@ana")
		require.ErrorContains(t, err, "would match nobody", name)
	}
}

// Each answer is checked before the next is there, so a missing one must not be held against it.
func TestEachServiceGetsToItsFirstQuestion(t *testing.T) {
	for _, service := range config.Services() {
		if len(service.Fields) > 0 {
			_, _, err := addChannel(t, service.Name, "", io.EOF)
			require.ErrorContains(t, err, "is needed; type it", service.Name)
		}
	}
}
