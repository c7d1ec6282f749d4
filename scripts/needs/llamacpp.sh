# shellcheck shell=bash
# llama.cpp's server. Its test feeds it the model that Ollama has imported.
if [ ! -x "$TOOLS/llamacpp/bin/llama-server" ]; then
	micromamba create --yes --quiet --prefix "$TOOLS/llamacpp" --channel conda-forge 'llama.cpp=9222=cpu*'
fi
export CHELA_TEST_LLAMA_SERVER="$TOOLS/llamacpp/bin/llama-server"
