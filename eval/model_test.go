package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/provider/chatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakechatgpt"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
)

func TestJobsUseAChatGPTPlanWithoutHoldingItsTokens(t *testing.T) {
	plan := fakechatgpt.New(&fakemodel.Server{})
	service := httptest.NewServer(plan)
	defer service.Close()
	own := t.TempDir()
	t.Setenv("CHELA_HOME", own)
	settings := fmt.Sprintf(`{ models: { chatgpt: { authUrl: "%s", apiUrl: "%[1]s/v1" } } }`, service.URL)
	require.NoError(t, os.WriteFile(filepath.Join(own, config.FileName), []byte(settings), 0o600))
	ownConfig, err := config.Load(own, nil)
	require.NoError(t, err)
	require.NoError(t, fakechatgpt.SignIn(t, ownConfig.Models.ChatGPT.Account(ownConfig.Home, http.DefaultClient, &secret.Redactor{}), false))

	m, err := findModel(t.Context(), "chatgpt/"+fakechatgpt.DefaultModel)
	require.NoError(t, err)
	defer m.close()
	for jobs := range 2 {
		h := &household{dir: filepath.Join(t.TempDir(), "home"), api: service}
		require.NoError(t, h.configure(m, ""))
		c, err := config.Load(h.dir, nil)
		require.NoError(t, err)
		plan.VoidAccessTokens()
		require.NoError(t, config.TryModel(t.Context(), c, m.ref))
		require.Equal(t, jobs+1, plan.Stats().Refreshes)
		stored, err := os.ReadFile(filepath.Join(h.dir, chatgpt.FileName))
		require.NoError(t, err)
		for _, token := range plan.Stats().Tokens {
			require.NotContains(t, string(stored), token)
		}
	}
	plan.VoidAccessTokens()
	require.NoError(t, config.TryModel(t.Context(), ownConfig, m.ref), "the owner's sign-in still refreshes")
	require.Empty(t, plan.Refusals())

	answer := httptest.NewRecorder()
	m.relay.Config.Handler.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/models", nil))
	require.Equal(t, http.StatusUnauthorized, answer.Code, "other programs on this machine cannot use the plan")
}
