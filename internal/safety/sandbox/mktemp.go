package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mktempScript gives mktemp a template in TMPDIR where it would choose a folder itself.
// It leaves alone a call with options that it does not know.
const mktempScript = `#!/bin/sh
for word; do
	shift
	case $word in --directory) word=-d ;; --quiet) word=-q ;; --dry-run) word=-u ;; esac
	set -- "$@" "$word"
done
flags= prefix=
while getopts :dqut: option; do
	case $option in
	d | q | u) flags="$flags -$option" ;;
	t) prefix=$OPTARG ;;
	*) exec %[1]s "$@" ;;
	esac
done
shift $((OPTIND - 1))
if [ $# = 0 ] || [ -n "$prefix" ]; then
	folder=${TMPDIR:-${0%%/*/*}}
	set -- "${folder%%/}/${prefix:-tmp}.XXXXXXXXXX" "$@"
fi
exec %[1]s $flags -- "$@"
`

// wrapMktemp returns environ with a wrapper of the system's mktemp first on its PATH.
// That of macOS ignores TMPDIR for the user's temporary folder, which stays closed
// because other programs keep their files there. A script that then goes on with an
// empty name may delete the wrong folder.
func wrapMktemp(program, temp string, environ []string) ([]string, error) {
	dir := filepath.Join(temp, "chela-bin")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	environ = slices.Clone(environ)
	for i, variable := range environ {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			environ[i] = strings.TrimSuffix("PATH="+dir+":"+path, ":")
		}
	}
	return environ, os.WriteFile(filepath.Join(dir, "mktemp"), fmt.Appendf(nil, mktempScript, program), 0o700)
}
