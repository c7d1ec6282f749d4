package e2e

import (
	"fmt"
	"net"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/localmodel"
)

// answers asks the real model something that it knows. It is tiny and samples its
// words, so it gets a few tries.
func (in *install) answers() {
	in.t.Helper()
	var answer string
	for range 6 {
		if answer = in.run("agent", "/new What is the capital of France?"); regexp.MustCompile(`\bParis\b`).MatchString(answer) {
			return
		}
	}
	require.Fail(in.t, "the model never named Paris", answer)
}

func shortAnswers(provider string) string {
	return fmt.Sprintf(`CHELA__MODELS__PROVIDERS__%s__MODELS=[{id: %q, maxTokens: 40}, {id: "%[2]s:latest", maxTokens: 40}]`, provider, localmodel.Model)
}

func TestARealModelIsDownloadedAnswersAndDiesWithChela(t *testing.T) {
	in := firstRun(t)
	in.env = append(in.env, "HF_ENDPOINT="+localmodel.Hub(t), "HTTPS_PROXY="+localmodel.Tripwire(t), shortAnswers("LOCAL"))
	in.write("chela.json", fmt.Sprintf(`{ localModel: { command: %q, model: %q } }`, localmodel.Program(t), localmodel.Model))
	require.Contains(t, in.mustPipe("y\n\n", "onboard"), "100%")

	log := in.read("local/ollama.log")
	gateway := in.gateway()
	require.Regexp(t, `local/\S+ +- +8192 +local\n`, in.run("models", "list"))
	require.Equal(t, log, in.read("local/ollama.log"), "only a turn starts the child")
	in.answers()

	listening := regexp.MustCompile(`Listening on (127\.0\.0\.1:\d+)`).FindStringSubmatch(in.read("local/ollama.log"))
	require.NotNil(t, listening)
	gateway.kill()
	in.await("the child to die", func() bool {
		conn, err := net.Dial("tcp", listening[1])
		return err != nil || conn.Close() != nil
	})
}

func TestARealOllamaThatRunsIsFound(t *testing.T) {
	in := firstRun(t)
	in.env = append(in.env, "OLLAMA_HOST="+localmodel.Start(t), shortAnswers("OLLAMA"))
	require.Contains(t, in.run("onboard", "--quick"), "ollama/"+localmodel.Model)
	in.env = append(in.env, "OLLAMA_HOST=")
	in.answers()
}
