# shellcheck shell=bash
# IMAP over TLS, which DIR/server.crt verifies. Every user has the password chela-secret.
# Dovecot's paths are compiled in, so this is Debian's package, and needs root.

install_server() {
	[ -x /usr/lib/dovecot/imap ] && return
	apt-get update --quiet
	# The package's own service, which would listen on every address, stays off.
	RUNLEVEL=1 SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends dovecot-imapd
	update-rc.d dovecot disable
}

start_server() {
	local dir=$1 port=$2
	chmod 755 "$dir"
	install -d -o nobody "$dir/mail"
	[ -f "$dir/server.crt" ] || openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$dir/server.key" -out "$dir/server.crt" 2>>"$dir/log"
	cat >"$dir/dovecot.conf" <<-END
		base_dir = $dir/run
		state_dir = $dir/state
		log_path = $dir/log
		protocols = imap
		listen = 127.0.0.1
		ssl = required
		ssl_cert = <$dir/server.crt
		ssl_key = <$dir/server.key
		auth_failure_delay = 0
		mail_location = maildir:~/Maildir
		passdb {
		driver = static
		args = password=chela-secret
		}
		userdb {
		driver = static
		args = uid=nobody gid=nogroup home=$dir/mail/%u
		}
		service anvil {
		unix_listener anvil-auth-penalty {
		mode = 0
		}
		}
		service imap-login {
		inet_listener imap {
		port = 0
		}
		inet_listener imaps {
		port = $port
		}
		}
	END
	/usr/sbin/dovecot -c "$dir/dovecot.conf" >>"$dir/log" 2>&1 || { cat "$dir/log"; return 1; }
}

stop_server() { /usr/sbin/dovecot -c "$1/dovecot.conf" stop; }
