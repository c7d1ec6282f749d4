package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"
)

// seatbeltBase lets programs start and talk to their own kind. Of the system's
// services it leaves out those that act for a caller: the keychain, the pasteboard,
// Apple events, launchd and DNS. A command may control the terminal that it was given,
// and may open only that one and those which it makes itself.
const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.version" "kern.hostname" "kern.argmax" "kern.maxfilesperproc" "kern.ngroups" "kern.usrstack64" "vm.loadavg"))
(allow ipc-posix-sem file-read-metadata)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.trustd.agent"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null" "/dev/zero") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-read* file-write-data file-ioctl (literal "/dev/tty" "/dev/ptmx"))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow file-read* file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
`

// seatbeltGit keeps commands from setting up code that git would run outside the sandbox. Seatbelt
// cannot look into a config, so none can be written and no repository made.
const seatbeltGit = `(deny file-write* (regex #"/\.git/(.+/)?(hooks(/.*)?|config|config\.worktree|commondir)$"))
(deny file-write-create (regex #"/\.git$"))
`

// seatbeltArgs returns the options of macOS's sandbox-exec for a view. Paths go in as
// parameters, so that none can be read as part of the profile. The last rule that
// matches decides.
func seatbeltArgs(v view, proxyPort int) (args []string) {
	var profile strings.Builder
	profile.WriteString(seatbeltBase)
	rule := func(verdict, filter, path string) {
		name := fmt.Sprintf("P%d", len(args)/2)
		args = append(args, "-D", name+"="+path)
		fmt.Fprintf(&profile, "(%s (%s (param %q)))\n", verdict, filter, name)
	}
	for _, path := range v.paths() {
		switch v.Rules[path] {
		case hidden:
			rule("deny file-read-data file-read-xattr file-write*", "subpath", path)
		case readable:
			rule("allow file-read-data file-read-xattr file-map-executable", "subpath", path)
			rule("deny file-write*", "subpath", path)
		case writable:
			rule("allow file-read-data file-read-xattr file-map-executable file-write*", "subpath", path)
		}
	}
	for _, path := range v.Frozen {
		rule("deny file-write*", "subpath", path)
	}
	profile.WriteString(seatbeltGit)
	// Rules go by name, so the folders above them must keep theirs.
	pinned := map[string]bool{}
	for _, path := range append(v.paths(), v.Frozen...) {
		for ; !pinned[path] && v.access(filepath.Dir(path)) == writable; path = filepath.Dir(path) {
			pinned[path] = true
			rule("deny file-write-unlink", "literal", path)
		}
	}
	if proxyPort != 0 {
		fmt.Fprintf(&profile, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", proxyPort)
	}
	return append(args, "-p", profile.String())
}
