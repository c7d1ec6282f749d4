# shellcheck shell=bash
# Crabline, OpenClaw's fakes of WhatsApp, Signal and Mattermost, unmodified, with a Node that is new enough.
export CHELA_TEST_CRABLINE="$TOOLS/crabline-0.1.29"
if [ ! -e "$CHELA_TEST_CRABLINE/installed" ]; then
	(
		mkdir -p "$CHELA_TEST_CRABLINE"
		cd "$CHELA_TEST_CRABLINE" || exit
		micromamba create --yes --quiet --prefix "$PWD/node" --channel conda-forge nodejs=24.16
		PATH="$PWD/node/bin:$PATH" npm install --prefix . --silent --ignore-scripts --no-audit --no-fund @openclaw/crabline@0.1.29
		touch installed
	)
fi
