# shellcheck shell=bash
# Other people's clients of the API, unmodified, with the Node that OpenClaw asks for.
export CHELA_TEST_API_CLIENTS="$TOOLS/api-clients-2026.9.6"
if [ ! -e "$CHELA_TEST_API_CLIENTS/installed" ]; then
	(
		mkdir -p "$CHELA_TEST_API_CLIENTS"
		cd "$CHELA_TEST_API_CLIENTS" || exit
		micromamba create --yes --quiet --prefix "$PWD/node" --channel conda-forge nodejs=24.16
		PATH="$PWD/node/bin:$PATH" npm install --prefix . --silent --ignore-scripts --no-audit --no-fund \
			openclaw@2026.9.6 openclaw-node@0.14.0 openai@7.79.0
		touch installed
	)
fi
