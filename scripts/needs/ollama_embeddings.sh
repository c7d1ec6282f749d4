# shellcheck shell=bash
# The files of a small embedding model, for the recall test of internal/data/memory.
export CHELA_TEST_EMBEDDER="$TOOLS/models/all-MiniLM-L6-v2"
mkdir -p "$CHELA_TEST_EMBEDDER/1_Pooling"
for file in config.json modules.json 1_Pooling/config.json sentence_bert_config.json special_tokens_map.json tokenizer.json tokenizer_config.json model.safetensors; do
	if [ ! -f "$CHELA_TEST_EMBEDDER/$file" ]; then
		curl --fail --silent --show-error --location --retry 3 --output "$CHELA_TEST_EMBEDDER.part" \
			"${HF_ENDPOINT:-https://huggingface.co}/sentence-transformers/all-MiniLM-L6-v2/resolve/main/$file"
		mv "$CHELA_TEST_EMBEDDER.part" "$CHELA_TEST_EMBEDDER/$file"
	fi
done
