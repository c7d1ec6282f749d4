# shellcheck shell=bash
# A Chromium on PATH. Where there is none, this installs Debian's, which takes root.
if ! command -v chromium chromium-browser google-chrome >/dev/null; then
	apt-get update --quiet
	DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends chromium
fi
