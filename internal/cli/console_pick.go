package cli

import (
	"context"
	"fmt"
	"strings"
	"unicode"
)

// pickerRows is how many items are in view at once.
const pickerRows = 8

// pick lets the person choose an item with the arrow keys, and narrow the list by typing. It
// returns -1 for Esc, and leaves nothing on the screen.
func (c *console) pick(ctx context.Context, items []string, filter string) (chosen int, err error) {
	chosen = -1
	_, err = c.edit(ctx, func() (string, error) {
		defer fmt.Fprint(c.out, "\r\x1b[J")
		for at := 0; ; {
			var found []int
			for i, item := range items {
				if strings.Contains(strings.ToLower(item), strings.ToLower(filter)) {
					found = append(found, i)
				}
			}
			at = max(0, min(at, len(found)-1))
			c.drawPicker(items, found, at, filter)
			switch key, err := c.key(); {
			case err != nil, key == "\x1b", key == "\x04", key == "\x03":
				return "", err
			case key == "\r" && found != nil:
				chosen = found[at]
				return "", nil
			case key == "\x1b[A", key == "\x1bOA", key == "\x10":
				at--
			case key == "\x1b[B", key == "\x1bOB", key == "\x0e":
				at++
			case key == "\x7f", key == "\b":
				letters := []rune(filter)
				filter = string(letters[:max(0, len(letters)-1)])
			case !strings.ContainsFunc(key, unicode.IsControl):
				filter, at = filter+key, 0
			}
		}
	})
	return chosen, err
}

// drawPicker draws from the cursor's line down, and returns to that line.
func (c *console) drawPicker(items []string, found []int, at int, filter string) {
	width := widthOf(c.out) - 1
	var rows []string
	first := max(0, at-pickerRows+1)
	for n, i := range found[first:min(len(found), first+pickerRows)] {
		if item := oneLine(items[i], width-2); first+n == at {
			rows = append(rows, styled(cyan, "❯ "+item))
		} else {
			rows = append(rows, "  "+item)
		}
	}
	rows = append(rows, styled(dim, oneLine(fmt.Sprintf("%d of %d · ↑↓, Enter, Esc", min(at+1, len(found)), len(found)), width)))
	paint(c.out, fmt.Sprintf("\r\x1b[J\r\n%s\x1b[%dA\rFind: %s", strings.Join(rows, "\r\n"), len(rows), oneLine(filter, width-6)))
}

// key reads a character, or the whole sequence that a key such as an arrow sends.
func (c *console) key() (string, error) {
	r, _, err := c.lines.ReadRune()
	key := string(r)
	for r == '\x1b' && err == nil && c.lines.Buffered() > 0 {
		var next byte
		next, err = c.lines.ReadByte()
		if key += string(rune(next)); len(key) > 2 && next >= '@' || len(key) == 2 && next != '[' && next != 'O' {
			break
		}
	}
	return key, err
}
