package mcp

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"
)

func TestARefreshNamesTheLoginsResourceUnlessThatIsRefused(t *testing.T) {
	const resource = "https://notes.test"
	for _, wanted := range []string{resource, ""} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if r.PostFormValue("grant_type") != "refresh_token" || r.PostFormValue("refresh_token") != "old" || r.PostFormValue("resource") != wanted {
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprint(w, `{"error":"invalid_target"}`)
				return
			}
			fmt.Fprint(w, `{"token_type":"Bearer","access_token":"access","refresh_token":"new"}`)
		}))
		l := login{URL: resource + "/mcp", Resource: resource, ClientID: "c1", TokenURL: server.URL, AuthStyle: oauth2.AuthStyleInParams, Refresh: "old"}
		token, err := l.refresh(t.Context(), l.Resource)
		server.Close()
		require.NoError(t, err)
		require.Equal(t, []string{"access", "new"}, []string{token.AccessToken, token.RefreshToken})
	}
}
