package apptest

import (
	"io"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/rpc"
)

// SignIn sends /dashboard in a user's chat, and returns the client of a browser that opens the
// link. The config needs gateway.publicOrigin.
func (c *Chela) SignIn(user int64) *rpc.Client {
	reply := c.Chat(user, "/dashboard")
	_, code, found := strings.Cut(reply, "#code=")
	require.True(c.t, found, reply)
	browser := c.Client()
	response, err := browser.HTTP.Post(URL+"/dashboard/sign-in", "text/plain", strings.NewReader(code[:26]))
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, response.StatusCode, string(answer))
	_, browser.Token, _ = strings.Cut(string(answer), " ")
	return browser
}
