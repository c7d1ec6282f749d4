# shellcheck shell=bash
# The servers of a cluster.
for server in postgres rabbitmq kafka; do
	TOOLS=$TOOLS scripts/services install $server
done
