package backup

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
)

const (
	// omissionsName is the archive's list of all that was left out of it, one a line.
	omissionsName = "left-out.txt"
	maxExamples   = 20
)

// An omission is something that a backup does not hold.
type omission struct {
	as, why string
	// lost says that it has content which the owner may miss.
	lost bool
}

func unreadable(as string, err error) omission {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return omission{as, fmt.Sprintf("it cannot be read (%v)", err), true}
}

// String quotes a name that is not plain text.
func (o omission) String() string {
	name := strings.TrimPrefix(o.as, "home/")
	if quoted := strconv.Quote(name); quoted != `"`+name+`"` {
		name = quoted
	}
	return name + ": " + o.why
}

// Omissions sum up what a backup does not hold. The file left-out.txt in it names them all.
type Omissions struct {
	Count int `json:"count"`
	// Examples are the first few, each with its reason.
	Examples []string `json:"examples"`
}

func (o *Omissions) add(line string) {
	o.Count++
	if len(o.Examples) < maxExamples {
		o.Examples = append(o.Examples, line)
	}
}

// String has a line for each example, and one for the rest.
func (o Omissions) String() string {
	text := strings.Join(o.Examples, "\n")
	if more := o.Count - len(o.Examples); more > 0 {
		text += fmt.Sprintf("\nand %d more, which %s in the backup names", more, omissionsName)
	}
	return text
}

func readOmissions(list io.Reader) (o Omissions, err error) {
	lines := bufio.NewScanner(list)
	for lines.Scan() {
		o.add(lines.Text())
	}
	return o, lines.Err()
}
