package sandbox_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/safety/sandbox"
)

// observe runs a script, and returns its events with paths from the user's home.
func (h *host) observe(script string) (events []string) {
	h.Observe = func(e sandbox.FileEvent) {
		if e.Op != sandbox.OpQuiet {
			text := strings.TrimSpace(fmt.Sprintf("%c %s %s", e.Op, e.Path, e.From))
			events = append(events, strings.NewReplacer(h.Workspace+"/", "", h.user, "~").Replace(text))
		}
	}
	h.works(script)
	return events
}

func TestAnObserverIsToldOfEveryChange(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.Home, h.Write = filepath.Dir(h.write(h.user+"/home/x", "")), []string{filepath.Dir(h.write(h.user+"/site/x", ""))}
		h.write(h.Workspace+"/old", "text")
		h.write(h.Workspace+"/kept", "text")
		require.Equal(h, []string{
			"w old", "m d", "t d/\xff", "v e d", "l hard old", "m soft", "t old", "a kept", "d e", "f", "d hard", "t ~/home/x", "d ~/site/x",
		}, h.observe(`echo >> old; cat old; mkdir d; mkdir -p d; echo > d/$'\xff'; mv d e; ln old hard; ln -s old soft; : > soft
			chmod 600 old kept; rmdir e || true; rm hard; echo > $TMPDIR/f; echo > ~/x; rm `+h.user+`/site/x`))
	})
}

func TestAChangeWaitsForItsObserver(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.write(h.Workspace+"/a", "first")
		h.write(h.Workspace+"/b", "second")
		var seen []string
		h.Observe = func(e sandbox.FileEvent) {
			if data, err := os.ReadFile(e.Path); err == nil {
				seen = append(seen, string(data))
			}
		}
		h.works(`: > a; rm b`)
		require.Equal(h, []string{"first", "second"}, seen)
	})
}

func TestNoFileLeavesAnObserversSight(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.write(h.Workspace+"/a", "text")
		require.Equal(h, []string{"d a"}, h.observe(`if ln a $TMPDIR/alias; then exit 1; fi; mv a $TMPDIR/a`))

		kept := h.chela + "/kept"
		require.NoError(h, os.Link(h.write(h.Workspace+"/b", "text"), kept))
		h.works(`exec 3< b; rm b; echo changed > /dev/fd/3 || true; ln -L /dev/fd/3 again || true`)
		data, err := os.ReadFile(kept)
		require.NoError(h, err)
		require.Equal(h, "text", string(data))
		require.NoFileExists(h, h.Workspace+"/again")
	})
}

func TestReadsAreToldOnce(t *testing.T) {
	atEachLevel(t, func(h *host) {
		h.ObserveReads, h.Read = true, []string{filepath.Dir(h.write(h.user+"/papers/p", "text"))}
		h.write(h.Workspace+"/a", "text")
		h.write(h.Workspace+"/b", "text")
		program, err := os.ReadFile("/bin/true")
		require.NoError(h, err)
		h.write(h.Workspace+"/program", string(program))
		require.NoError(h, os.Symlink("a", h.Workspace+"/link"))
		require.Equal(h, []string{"r a", "r ~/papers/p", "r program", "d a", "v a b", "r a"},
			h.observe(`cat link a /etc/passwd `+h.user+`/papers/p; ls; ./program; rm a; mv b a; cat a`))
	})
}

func TestQuietNamesTheFilesThatAreStillOpen(t *testing.T) {
	atEachLevel(t, func(h *host) {
		stdin, typed := io.Pipe()
		var open []string
		h.Stdin, h.Observe = stdin, func(e sandbox.FileEvent) {
			if open == nil && slices.Contains(e.Open, h.Workspace+"/log") {
				open = e.Open
				_ = typed.Close()
			}
		}
		h.works(`echo > done; exec 3< done 4> log; cat`)
		require.Equal(h, []string{h.Workspace + "/log"}, open)
	})
}

func TestACommandDoesNotWaitWithinItsOwnFolders(t *testing.T) {
	atEachLevel(t, func(h *host) {
		var waited []string
		h.Observe = func(e sandbox.FileEvent) {
			if !e.Past {
				waited = append(waited, fmt.Sprintf("%c %s", e.Op, filepath.Base(e.Path)))
			}
		}
		h.works(`mkdir -p top/a/b; touch top/a/b/f; chmod 700 top/a; rm -r top`)
		require.Equal(h, []string{"m top", "d top"}, waited)
	})
}
