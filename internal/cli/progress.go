package cli

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/provider/localmodel"
)

const barWidth = 25

// Progress implements [setup.Console]. A terminal gets a bar that is redrawn for each
// megabyte, and a log a line for each fifth.
func (c *console) Progress(step string) (update localmodel.Progress, done func()) {
	fmt.Fprintln(c, step)
	shown := int64(-1)
	update = func(bytes, total int64) {
		percent := min(100, max(0, 100*bytes/max(1, total)))
		mark, format := percent/20, "%s\n"
		if c.interactive() {
			mark, format = percent+bytes/1e6, "\r%s\x1b[K"
		}
		if mark == shown {
			return
		}
		shown = mark
		bar := strings.Repeat("#", int(percent)*barWidth/100)
		fmt.Fprintf(c.out, format, fmt.Sprintf("[%-*s] %3d%%  %.0f of %.0f MB", barWidth, bar, percent, float64(bytes)/1e6, float64(total)/1e6))
	}
	return update, func() {
		if c.interactive() && shown >= 0 {
			fmt.Fprintln(c.out)
		}
	}
}
