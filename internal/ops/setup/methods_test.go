package setup

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/channel"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/faketelegram"
)

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// newMethods also returns what reads a file of their home folder.
func newMethods(t *testing.T, text string) (methods, func(name string) string) {
	home, secrets := t.TempDir(), &secret.Redactor{}
	require.NoError(t, os.WriteFile(filepath.Join(home, config.FileName), []byte(text), 0o600))
	c, err := config.Load(home, nil)
	require.NoError(t, err)
	editor := config.Editor{
		Config: c, Redact: secrets.Redact, Authors: &config.Authors{},
		Apply: func() ([]string, error) { return nil, nil }, KnowsModel: func(string) bool { return false },
	}
	return methods{c, secrets, editor}, func(name string) string {
		data, _ := os.ReadFile(filepath.Join(home, name))
		return string(data)
	}
}

func TestAModelIsSavedOnlyIfItAnswersAndANewAddressGetsNoOldKey(t *testing.T) {
	m, read := newMethods(t, "{}")
	model := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+fakemodel.Key {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(&fakemodel.Server{}).ServeHTTP(w, r)
	})
	trial := ModelTrial{Provider: "custom", Model: "one", BaseURL: listen(t, model) + "/v1", APIKey: "a-wrong-key"}
	_, err := m.chooseModel(t.Context(), rpc.Host(), trial)
	require.ErrorContains(t, err, "nothing was changed")
	require.Equal(t, "{}", read(config.FileName)+read(config.EnvName))

	trial.APIKey = fakemodel.Key
	_, err = m.chooseModel(t.Context(), rpc.Host(), trial)
	require.NoError(t, err)
	saved := read(config.FileName)
	require.NotContains(t, saved, fakemodel.Key)
	require.Contains(t, read(config.EnvName), fakemodel.Key)

	trial.APIKey = ""
	_, err = m.chooseModel(t.Context(), rpc.Host(), trial)
	require.NoError(t, err, "the same address keeps its key")

	headers := make(chan string, 100)
	trial.BaseURL = listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- fmt.Sprint(r.Header)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	_, err = m.chooseModel(t.Context(), rpc.Host(), trial)
	require.Error(t, err)
	require.NotEmpty(t, headers)
	for len(headers) > 0 {
		require.NotContains(t, <-headers, fakemodel.Key)
	}
	require.Equal(t, saved, read(config.FileName))
}

func TestARefusedTokenIsNeitherSavedNorMaskedElsewhere(t *testing.T) {
	text := fmt.Sprintf(`{ channels: { telegram: { enabled: false, apiRoot: %q } } }`, listen(t, &faketelegram.Server{}))
	m, read := newMethods(t, text)
	add := func(token string) error {
		account := NewAccount{AccountRef{"telegram", "work"}, map[string]string{"botToken": token}}
		return m.addAccount(t.Context(), rpc.Host(), account, &channel.Setup{Values: map[string]string{}, Say: func(string) {}})
	}
	require.Error(t, add("1:a-wrong-token"))
	_, err := m.checkChannel(t.Context(), rpc.Host(), ChannelTrial{"telegram", map[string]string{"botToken": "elephants"}})
	require.Error(t, err)
	require.NotContains(t, err.Error(), "elephants")
	require.Equal(t, "elephants", m.secrets.Redact("elephants"))
	require.Equal(t, text, read(config.FileName))

	require.NoError(t, add(faketelegram.Token))
	require.Regexp(t, `work: \{ botToken: "\$\{\w+\}"`, read(config.FileName))
	require.Contains(t, read(config.EnvName), faketelegram.Token)
}

func TestAGuidesStepsReachTheCallerAndAnAnswerCountsOnce(t *testing.T) {
	under, stop := newAdditions()
	defer func() { require.NoError(t, stop()) }()
	ref, scanned := AccountRef{Channel: "signal"}, make(chan struct{})
	step, err := under.start(ref, func(_ context.Context, s *channel.Setup) error {
		if err := s.ShowQR("sgnl://link"); err != nil {
			return err
		}
		<-scanned
		answer, err := s.Ask("Whose? ")
		s.Say("It is " + answer)
		return err
	}).await(t.Context(), 0)
	require.NoError(t, err)
	require.Contains(t, step.Picture, "data:image/png")
	close(scanned)
	next := func(number int, answer *string) {
		step, err = under.next(t.Context(), rpc.Host(), StepRef{ref, number, answer})
		require.NoError(t, err)
	}
	next(step.Number, new("unasked"))
	require.Equal(t, Step{Number: 2, Question: "Whose?"}, step)
	next(2, new("mine"))
	next(2, new("again"))
	next(step.Number, nil)
	require.Equal(t, Step{Number: 4, Lines: []string{"It is mine"}, Done: true}, step)
}
