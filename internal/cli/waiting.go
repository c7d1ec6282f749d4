package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// A waitingLine counts the seconds for which a turn has shown nothing. It appears after
// the first one, and leaves no trace. Its methods are for one goroutine.
type waitingLine struct {
	// out is nil where no line is shown.
	out   io.Writer
	label func() string
	// doing, unless it is empty, is the tool call that takes the place of the label.
	doing string
	// While the seconds are being counted, closing quit ends that.
	quit     chan struct{}
	counting sync.WaitGroup
}

func working() string { return "Working" }

// newWaitingLine shows nothing unless all output goes to a terminal, since a pager that
// reads the answer would be drawn over.
func (e *env) newWaitingLine(label func() string) *waitingLine {
	w := &waitingLine{label: label}
	if isTerminal(e.stdout) && isTerminal(e.stderr) {
		w.out = e.stderr
	}
	return w
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// start begins to count, unless it is counting. The cursor must be on an empty line.
func (w *waitingLine) start() {
	if w.out == nil || w.quit != nil {
		return
	}
	quit, start, doing := make(chan struct{}), time.Now(), w.doing
	w.quit = quit
	w.counting.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		width := 0
		for {
			select {
			case <-ticker.C:
				label := strings.TrimSuffix(oneLine(cmp.Or(doing, w.label()), widthOf(w.out)-14), "…")
				line := fmt.Sprintf("%s... %.0f s", label, time.Since(start).Seconds())
				width = max(width, columns(line))
				fmt.Fprint(w.out, "\r"+line+strings.Repeat(" ", width-columns(line)))
			case <-quit:
				if width > 0 {
					// Two more columns cover the ^C that the terminal may have echoed.
					fmt.Fprint(w.out, "\r"+strings.Repeat(" ", width+2)+"\r")
				}
				return
			}
		}
	})
}

// clear stops counting and takes the line away.
func (w *waitingLine) clear() {
	if w.quit != nil {
		close(w.quit)
		w.counting.Wait()
		w.quit = nil
	}
}
