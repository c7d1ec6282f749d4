# shellcheck shell=bash
# systemd's own checker of unit files. Where there is none, this installs Debian's, which takes root.
if ! command -v systemd-analyze >/dev/null; then
	apt-get update --quiet
	DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends systemd
fi
