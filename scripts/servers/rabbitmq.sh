# shellcheck shell=bash disable=SC2154
# The user chela has the password chela-secret, and must use TLS. DIR/server.crt verifies it.

install_server() { from_conda rabbitmq-server rabbitmq-server; }

start_server() {
	local dir=$1 port=$2
	certify "$dir"
	cat >"$dir/rabbitmq.conf" <<-CONFIG
		listeners.tcp = none
		listeners.ssl.1 = 127.0.0.1:$port
		ssl_options.certfile = $dir/server.crt
		ssl_options.keyfile = $dir/server.key
		ssl_options.verify = verify_none
		default_user = chela
		default_pass = chela-secret
		distribution.listener.interface = 127.0.0.1
	CONFIG
	echo '[].' >"$dir/plugins"
	export PATH=$TOOLS/rabbitmq/bin:$PATH HOME=$dir ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT=$((port % 5000 + 20000))
	export RABBITMQ_NODENAME=chela@localhost RABBITMQ_DIST_PORT=$((port % 5000 + 26000)) RABBITMQ_CONFIG_FILE=$dir/rabbitmq.conf
	export RABBITMQ_MNESIA_BASE=$dir/data RABBITMQ_LOG_BASE=$dir RABBITMQ_ENABLED_PLUGINS_FILE=$dir/plugins
	export RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none'
	in_background "$dir" "$port" bash -c 'epmd & rabbitmq-server'
}

stop_server() { stop_background "$1"; }
