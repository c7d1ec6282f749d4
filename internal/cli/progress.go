package cli

import (
	"fmt"
	"strings"

	"github.com/chela-agent/chela/internal/localmodel"
)

const barWidth = 25

// Progress implements [setup.Console]. A terminal gets a bar that is redrawn for each
// percent, and a log a line for each fifth.
func (c *console) Progress(label string) (update localmodel.Progress, done func()) {
	fmt.Fprintln(c, "Downloading", label)
	step, format, end := int64(20), "%s\n", ""
	if c.interactive() {
		step, format, end = 1, "\r%s\x1b[K", "\n"
	}
	shown := int64(-1)
	update = func(bytes, total int64) {
		percent := min(100, max(0, 100*bytes/max(1, total)))
		if percent/step == shown {
			return
		}
		shown = percent / step
		bar := strings.Repeat("#", int(percent)*barWidth/100)
		fmt.Fprintf(c.out, format, fmt.Sprintf("[%-*s] %3d%%  %d of %d MB", barWidth, bar, percent, bytes/1e6, total/1e6))
	}
	return update, func() { fmt.Fprint(c.out, end) }
}
