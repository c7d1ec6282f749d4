# shellcheck shell=bash
TOOLS=$TOOLS scripts/services install ngircd
TOOLS=$TOOLS scripts/services install inspircd
