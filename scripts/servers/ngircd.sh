# shellcheck shell=bash
# An IRC server without services, over TLS, which DIR/server.crt verifies. Its password is chela-secret.

install_server() { from_debian usr/sbin/ngircd ngircd libident; }

start_server() {
	local dir=$1 port=$2
	certify "$dir"
	# Started by root, it reads its files as nobody.
	chmod 755 "$dir"
	chmod 644 "$dir/server.key"
	cat >"$dir/ngircd.conf" <<-END
		[Global]
		Name = irc.chela.test
		Info = Test
		Listen = 127.0.0.1
		MotdPhrase = Hello
		Password = chela-secret
		[Limits]
		MaxConnectionsIP = 0
		MaxPenaltyTime = 0
		[Options]
		DNS = no
		Ident = no
		PAM = no
		IncludeDir =
		[SSL]
		CertFile = $dir/server.crt
		KeyFile = $dir/server.key
		Ports = $port
	END
	in_background "$dir" "$port" env LD_LIBRARY_PATH="$(dirname "$(find "$TOOLS/ngircd" -name 'libident.so.*' -print -quit)")" \
		"$TOOLS/ngircd/usr/sbin/ngircd" --nodaemon --config "$dir/ngircd.conf"
}

stop_server() { stop_background "$1"; }
