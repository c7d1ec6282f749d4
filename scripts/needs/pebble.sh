# shellcheck shell=bash
# Pebble, Let's Encrypt's ACME server for tests, with its DNS server.
export CHELA_TEST_PEBBLE="$TOOLS/pebble-2.10.3"
if [ ! -x "$CHELA_TEST_PEBBLE/pebble-challtestsrv" ]; then
	GOBIN="$CHELA_TEST_PEBBLE" go install github.com/letsencrypt/pebble/v2/cmd/...@v2.10.3
fi
