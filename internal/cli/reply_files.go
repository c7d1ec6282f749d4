package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/chela-agent/chela/internal/turn"
)

// A mediaFilter takes the lines that name files out of a reply as it arrives, by the rule that
// the gateway finds them by.
type mediaFilter struct {
	// line is the current one so far, of which shown bytes have been passed on.
	line   string
	shown  int
	fenced bool
}

func (f *mediaFilter) next(text string) string {
	var out strings.Builder
	for part := range strings.Lines(text) {
		f.line += part
		start, complete := strings.TrimLeft(f.line, " *`"), strings.HasSuffix(part, "\n")
		if n := min(len(start), len(turn.MediaToken)); f.fenced || start[:n] != turn.MediaToken[:n] {
			out.WriteString(f.line[f.shown:])
			f.shown = len(f.line)
		}
		if complete {
			f.fenced = f.fenced != strings.HasPrefix(strings.TrimSpace(f.line), "```")
			f.line, f.shown = "", 0
		}
	}
	return out.String()
}

// unseenLines returns the lines of a final text that were not streamed.
func unseenLines(final, streamed string) string {
	seen := map[string]bool{}
	for line := range strings.Lines(streamed) {
		seen[strings.TrimSpace(line)] = true
	}
	var out strings.Builder
	for line := range strings.Lines(final) {
		if !seen[strings.TrimSpace(line)] {
			out.WriteString(line)
		}
	}
	return out.String()
}

// fileLine shows a file of a reply by its path, which is a link where the terminal has styles.
func fileLine(path string, linked bool) string {
	shown := strings.ReplaceAll(printable(path), "\n", " ")
	if _, err := os.Stat(path); err != nil {
		return "File: " + filepath.Base(shown) + " (it is not on this machine's disk)"
	}
	if linked {
		shown = "\x1b]8;;" + fileURL(path) + "\x1b\\" + styled(underline, shown) + "\x1b]8;;\x1b\\"
	}
	return "File: " + shown
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// viewable are the kinds of file that a desktop shows. It might run any other.
const viewable = ".csv .docx .eml .gif .htm .html .ics .jpeg .jpg .json .m4a .md .mp3 .mp4 .odp .ods .odt .ogg .pdf .png .pptx .svg .txt .vcf .wav .webm .webp .xlsx .zip"

// open hands a file of this chat's replies to the desktop: the one with a number, or the last.
func (c *terminalChat) open(number string) error {
	files := c.shown.files
	n, err := strconv.Atoi(number)
	switch {
	case len(files) == 0:
		return errors.New("no reply has brought a file yet")
	case number == "":
		n = len(files)
	case err != nil || n < 1 || n > len(files):
		return fmt.Errorf("give a file's number, from 1 to %d, or none for the last", len(files))
	}
	path := files[n-1]
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if runtime.GOOS != "darwin" && runtime.GOOS != "windows" && os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") == "" {
		return fmt.Errorf("there is no desktop here to open it on; the file is %s", path)
	}
	if !slices.Contains(strings.Fields(viewable), strings.ToLower(filepath.Ext(path))) || info.Mode()&0o111 != 0 {
		return fmt.Errorf("the desktop might run this kind of file, so open it yourself: %s", path)
	}
	openOnDesktop(fileURL(path))
	fmt.Fprintf(c.console, "Asked the desktop to open %s.\n", filepath.Base(path))
	return nil
}
