# shellcheck shell=bash
# An IRC network with accounts and SASL: InspIRCd over TLS, which DIR/server.crt verifies, and Atheme's NickServ.
# Atheme's paths are compiled in, so this is Debian's package, and needs root.

install_server() {
	from_debian usr/sbin/inspircd inspircd
	[ -x /usr/bin/atheme-services ] && return
	RUNLEVEL=1 SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends atheme-services
	update-rc.d atheme-services disable
}

start_server() {
	local dir=$1 port=$2 module as=()
	# The services link on the same port of another loopback address, which no other test takes.
	local link=127.0.0.2
	certify "$dir"
	{
		for module in cap ircv3 ircv3_accounttag ircv3_batch ircv3_ctctags ircv3_msgid botmode sasl services_account spanningtree ssl_gnutls; do
			echo "<module name=\"$module\">"
		done
		cat <<-END
			<server name="irc.chela.test" description="Test" network="Test" id="1AA">
			<path moduledir="$TOOLS/inspircd/usr/lib/inspircd/modules" configdir="$dir" datadir="$dir" logdir="$dir" runtimedir="$dir">
			<sslprofile name="tls" provider="gnutls" certfile="$dir/server.crt" keyfile="$dir/server.key" dhfile="" requestclientcert="no">
			<bind address="$link" port="$port" type="servers">
			<bind address="127.0.0.1" port="$port" type="clients" sslprofile="tls">
			<dns server="127.0.0.1">
			<connect allow="*" resolvehostnames="no" localmax="99" globalmax="99" threshold="100000" commandrate="100000000" recvq="1M" softsendq="1M" hardsendq="8M">
			<link name="services.chela.test" ipaddr="127.0.0.1" port="$port" allowmask="127.0.0.0/8" sendpass="chela-secret" recvpass="chela-secret">
			<uline server="services.chela.test">
			<sasl target="services.chela.test">
		END
	} >"$dir/inspircd.conf"
	{
		for module in protocol/inspircd backend/opensex crypto/pbkdf2v2 nickserv/main nickserv/register nickserv/logout saslserv/main saslserv/plain; do
			echo "loadmodule \"modules/$module\";"
		done
		cat <<-END
			serverinfo { name = "services.chela.test"; desc = "Test"; numeric = "00A"; recontime = 1; netname = "Test"; adminname = "Test"; adminemail = "admin@chela.test";
			registeremail = "admin@chela.test"; mta = "/bin/true"; auth = none; maxlogins = 9; maxusers = 9; casemapping = rfc1459; loglevel = { error; info; }; };
			uplink "irc.chela.test" { host = "$link"; port = $port; password = "chela-secret"; };
			nickserv { nick = "NickServ"; user = "NickServ"; host = "services.chela.test"; real = "NickServ"; };
			saslserv { nick = "SaslServ"; user = "SaslServ"; host = "services.chela.test"; real = "SaslServ"; };
			general { uflags = { none; }; cflags = { none; }; };
		END
	} >"$dir/atheme.conf"
	if [ "$(id -u)" = 0 ]; then
		# Atheme refuses to run as root.
		chown nobody "$dir"
		as=(setpriv --reuid nobody --regid nogroup --clear-groups)
	fi
	in_background "$dir" "$port" both "$dir" "${as[@]}"
}

both() {
	"${@:2}" /usr/bin/atheme-services -n -c "$1/atheme.conf" -D "$1" -l "$1/atheme.log" -p "$1/atheme.pid" &
	"$TOOLS/inspircd/usr/sbin/inspircd" --nofork --nopid --runasroot --config "$1/inspircd.conf"
}

stop_server() { stop_background "$1"; }
