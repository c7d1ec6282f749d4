# shellcheck shell=bash
# The files of the built-in embedding model, for the tests of internal/data/memory and e2e.
export CHELA_TEST_RECALL_MODEL="$TOOLS/models/granite-embedding-107m-multilingual"
mkdir -p "$CHELA_TEST_RECALL_MODEL"
for file in tokenizer.json model.safetensors; do
	if [ ! -f "$CHELA_TEST_RECALL_MODEL/$file" ]; then
		curl --fail --silent --show-error --location --retry 3 --output "$CHELA_TEST_RECALL_MODEL.part" \
			"${HF_ENDPOINT:-https://huggingface.co}/ibm-granite/granite-embedding-107m-multilingual/resolve/d6cffd338414d6a1c1f5decfad5fec62eebc90d5/$file"
		mv "$CHELA_TEST_RECALL_MODEL.part" "$CHELA_TEST_RECALL_MODEL/$file"
	fi
done
