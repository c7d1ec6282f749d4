package media

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestEachServiceIsAskedForAModelThatItKeeps(t *testing.T) {
	type form = map[string][]string
	for _, c := range []struct {
		baseURL, model string
		want           form
	}{
		{"https://api.openai.com/v1", "", form{"model": {"gpt-transcribe"}, "languages[]": {"de"}}},
		{"https://eu.api.openai.com/v1", "", form{"model": {"gpt-transcribe"}, "languages[]": {"de"}}},
		{"https://api.openai.com/v1", "whisper-1", form{"model": {"whisper-1"}, "language": {"de"}}},
		{"http://127.0.0.1:8000/v1", "", form{"model": {"whisper-1"}, "language": {"de"}}},
	} {
		var sent form
		client := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			require.NoError(t, r.ParseMultipartForm(1<<20))
			sent = r.MultipartForm.Value
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"text":"Milch"}`))}, nil
		})}
		text, err := Service{HTTP: client, BaseURL: c.baseURL, Model: c.model, Language: "de"}.Transcribe(t.Context(), Recording{Name: "voice.ogg", Content: strings.NewReader("")})
		require.NoError(t, err)
		require.Equal(t, "Milch", text)
		require.Equal(t, c.want, sent, c.baseURL)
	}
}
