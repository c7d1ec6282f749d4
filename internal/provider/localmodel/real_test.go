package localmodel_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	realmodel "github.com/chela-agent/chela/internal/testkit/localmodel"
)

func TestAnImportedModelAnswersWithToolsOnOffer(t *testing.T) {
	resp, err := http.Post(realmodel.Start(t)+"/api/chat", "application/json", strings.NewReader(fmt.Sprintf(`{
	  "model": %q, "stream": false, "options": {"temperature": 0, "num_predict": 30},
	  "tools": [{"type": "function", "function": {"name": "read", "description": "Read a file."}}],
	  "messages": [{"role": "user", "content": "What is the capital of France?"}]
	}`, realmodel.Model)))
	require.NoError(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Contains(t, string(answer), "Paris")
}
