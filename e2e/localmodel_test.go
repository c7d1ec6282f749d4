package e2e

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/testkit/fakemodel"
	"github.com/chela-agent/chela/internal/testkit/localmodel"
)

// answers asks the real model something that it knows. It is tiny and samples its
// words, so it gets a few tries.
func (in *install) answers() {
	in.t.Helper()
	var answer string
	for range 6 {
		answer = in.run("agent", "/new What is the capital of France?")
		if regexp.MustCompile(`\bParis\b`).MatchString(answer) {
			return
		}
	}
	require.Fail(in.t, "the model never named Paris", answer)
}

func shortAnswers(provider string) string {
	return fmt.Sprintf(`CHELA__MODELS__PROVIDERS__%s__MODELS=[{id: %q, maxTokens: 40}, {id: "%[2]s:latest", maxTokens: 40}]`, provider, localmodel.Model)
}

// bytesIn adds up the files under a folder of the home.
func (in *install) bytesIn(dir string) (total int64) {
	require.NoError(in.t, filepath.WalkDir(filepath.Join(in.home, dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := os.Lstat(path)
		if err == nil {
			total += info.Size()
		}
		return err
	}))
	return total
}

func TestOneCommandOnABareMachineLeadsToARealModelsReply(t *testing.T) {
	in := firstRun(t)
	mirror, sum := localmodel.Mirror(t)
	in.env = append(in.env, "HF_ENDPOINT="+localmodel.Hub(t), "HTTPS_PROXY="+localmodel.Tripwire(t), shortAnswers("LOCAL"), "NO_COLOR=1",
		"CHELA__LOCAL_MODEL__MIRROR="+mirror, "CHELA__LOCAL_MODEL__SHA256="+sum, "CHELA__LOCAL_MODEL__MODEL="+localmodel.Model)
	term := in.terminal()
	term.answer("Choose 1 to 3", "3\r")
	term.expect("download Ollama")
	term.expect("from Hugging Face (271 MB)")
	term.expect("of memory")
	require.NoDirExists(t, filepath.Join(in.home, "local"), "nothing is downloaded before the answer")
	term.answer("Go ahead? [Y/n] ", "\r")
	for _, step := range []string{"Downloading Ollama", "100%", "Unpacking", "Downloading " + localmodel.Model, "100%", "Converting", "The model is loading", "The model is ready"} {
		term.expect(step)
	}
	for tries := 1; ; tries++ {
		term.answer("> ", "/new What is the capital of France?\r")
		term.expect("France?\r\n")
		// The editor turns bracketed paste on as it begins to read the next message.
		screen := term.expect("\x1b[?2004h")
		if strings.Contains(screen, "Paris") {
			break
		}
		require.Less(t, tries, 6, "the model never named Paris:\n%s", screen)
	}
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())

	require.Equal(t, 1, strings.Count(in.read("local/ollama.log"), `msg="loaded runners"`), "the turn uses the model that the warm-up loaded")
	require.Contains(t, in.read("local/ollama.log"), "OLLAMA_KEEP_ALIVE:1h0m0s")
	require.NoDirExists(t, filepath.Join(in.home, "local", "downloads"))
	require.InDelta(t, 145e6, in.bytesIn("local/models"), 5e6, "only the quantized model stays")
}

func TestAMessageSentWhileTheModelLoadsIsNotMetWithSilence(t *testing.T) {
	in := newInstall(t, `agents: { defaults: { model: "llamacpp/own" } }`)
	in.env = append(in.env, "CHELA__MODELS__PROVIDERS__LLAMACPP__BASE_URL="+in.modelURL, "CHELA__MODELS__PROVIDERS__LLAMACPP__API_KEY="+fakemodel.Key)
	loaded := make(chan struct{})
	finishLoading := sync.OnceFunc(func() { close(loaded) })
	defer finishLoading()
	in.model.Respond(func(req fakemodel.Request) fakemodel.Reply {
		<-loaded
		return fakemodel.Echo(req)
	})
	in.gateway()
	term := in.terminal()
	term.expect("The model is loading")
	term.answer("> ", "early\r")
	term.expect("\rLoading the model... ")
	finishLoading()
	term.expect(" \recho: early")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())

	term = in.terminal()
	term.expect("The model is ready")
	warm := in.model.LastRequest()
	require.Equal(t, 1, warm.MaxTokens)
	require.Len(t, warm.Messages, 3, "the first warm-up is no part of the history")
	term.answer("> ", "\x04")
	require.NoError(t, term.Wait())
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
