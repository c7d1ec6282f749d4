# shellcheck shell=bash
TOOLS=$TOOLS scripts/services install dovecot
