# shellcheck shell=bash
# Ollama, and the files of a small model for internal/testkit/localmodel.
# The version is the one that Chela downloads.
ollama_version=$(sed -n 's/^const Version = "\(.*\)"$/\1/p' internal/provider/localmodel/release.go)
if ! compgen -G "$TOOLS/ollama/conda-meta/ollama-${ollama_version:?}-*.json" >/dev/null; then
	micromamba create --yes --quiet --prefix "$TOOLS/ollama" --channel conda-forge "ollama=$ollama_version=cpu*"
fi
export CHELA_TEST_OLLAMA="$TOOLS/ollama/bin/ollama"
export CHELA_TEST_MODEL="$TOOLS/models/SmolLM2-135M-Instruct"
mkdir -p "$CHELA_TEST_MODEL"
for file in config.json generation_config.json special_tokens_map.json tokenizer.json tokenizer_config.json model.safetensors; do
	if [ ! -f "$CHELA_TEST_MODEL/$file" ]; then
		curl --fail --silent --show-error --location --retry 3 --output "$CHELA_TEST_MODEL.part" \
			"${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main/$file"
		mv "$CHELA_TEST_MODEL.part" "$CHELA_TEST_MODEL/$file"
	fi
done
