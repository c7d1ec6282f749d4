# shellcheck shell=bash disable=SC2154
# The user chela has the password chela-secret, and must use TLS. DIR/server.crt verifies it.

# Postgres refuses to run as root, so root runs it under another id in a user namespace.
postgres_program() {
	if [ "$(id -u)" = 0 ]; then
		unshare --user --map-user=1000 --map-group=1000 "$TOOLS/postgres/bin/$1" "${@:2}"
	else
		"$TOOLS/postgres/bin/$1" "${@:2}"
	fi
}

install_server() { from_conda postgres postgresql pgvector; }

start_server() {
	local dir=$1 port=$2
	if [ ! -d "$dir/data" ]; then
		echo chela-secret >"$dir/password"
		postgres_program initdb --pgdata "$dir/data" --username chela --pwfile "$dir/password" --encoding UTF8 --locale C.UTF-8 --no-sync --auth scram-sha-256 >"$dir/log"
		echo 'hostssl all all 127.0.0.1/32 scram-sha-256' >"$dir/data/pg_hba.conf"
		certify "$dir"
		chmod 600 "$dir/server.key"
	fi
	postgres_program pg_ctl start --silent --pgdata "$dir/data" --log "$dir/log" --options \
		"-p $port -h 127.0.0.1 -k '' -c max_connections=300 -c ssl=on -c ssl_cert_file=$dir/server.crt -c ssl_key_file=$dir/server.key" >/dev/null
}

stop_server() {
	postgres_program pg_ctl stop --silent --pgdata "$1/data" --mode "$([ "${2:-}" = crash ] && echo immediate || echo fast)"
}
