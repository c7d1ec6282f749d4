# shellcheck shell=bash
# The homeserver chela.test, where anyone may register. It talks to no other server.

install_server() {
	[ -x "$TOOLS/synapse/bin/synapse_homeserver" ] && return
	python3 -m venv "$TOOLS/synapse"
	"$TOOLS/synapse/bin/pip" install --quiet --no-compile matrix-synapse==1.163.2
}

start_server() {
	local dir=$1 port=$2 free='{per_second: 1000, burst_count: 1000}'
	cat >"$dir/homeserver.yaml" <<-END
		server_name: chela.test
		listeners: [{port: $port, bind_addresses: [127.0.0.1], type: http, resources: [{names: [client]}]}]
		database: {name: sqlite3, args: {database: $dir/homeserver.db}}
		media_store_path: $dir/media
		max_upload_size: 1M
		signing_key_path: $dir/signing.key
		macaroon_secret_key: only-for-tests
		report_stats: false
		trusted_key_servers: []
		federation_domain_whitelist: []
		enable_registration: true
		enable_registration_without_verification: true
		bcrypt_rounds: 4
		rc_message: $free
		rc_registration: $free
		rc_room_creation: $free
		rc_joins: {local: $free}
		rc_invites: {per_room: $free, per_user: $free, per_issuer: $free}
		rc_login: {address: $free, account: $free}
	END
	[ -f "$dir/signing.key" ] || echo "ed25519 a_test $(head -c 32 /dev/urandom | base64 | tr -d =)" >"$dir/signing.key"
	"$TOOLS/synapse/bin/synapse_homeserver" --config-path "$dir/homeserver.yaml" >>"$dir/log" 2>&1 &
	echo $! >"$dir/pid"
	until curl --silent --fail --noproxy '*' --output /dev/null "http://127.0.0.1:$port/_matrix/client/versions"; do
		kill -0 $! || { tail -n 30 "$dir/log"; return 1; }
		sleep 0.2
	done
}

stop_server() { kill -s "$([ "${2:-}" = crash ] && echo KILL || echo TERM)" "$(cat "$1/pid")"; }
