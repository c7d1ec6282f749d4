package extract

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// Role is this program as the parser of one document, whose format is its argument. A
// parser that is fed a stranger's file can loop, overflow its stack or inflate gigabytes,
// and Go can stop none of that from within.
var Role = reexec.Role{Name: "chela-extract", Main: runChild}

// What a child may take and give.
const (
	childMemory  = 512 << 20
	childTimeout = 2 * time.Minute
	maxText      = 8 << 20
)

func runChild(args []string) int {
	if len(args) != 1 {
		reexec.Quit(errors.New("the parser takes one argument, html or pdf"))
	}
	if err := parseStdin(args[0]); err != nil {
		reexec.Quit(err)
	}
	return 0
}

func parseInChild(ctx context.Context, format string, d Document) (string, error) {
	input, err := codec.Marshal(d)
	if err != nil {
		return "", err
	}
	cmd := Role.Command(ctx, format)
	cmd.Stdin = bytes.NewReader(input)
	text, err := cmd.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("the %s cannot be read (%s); try another source", format, textfile.Excerpt(string(failure.Stderr), 150))
	}
	return string(text), err
}

func parseStdin(format string) error {
	go reexec.Limit(childMemory, childTimeout)
	defer func() {
		if cause := recover(); cause != nil {
			// The PDF library reports a damaged file with a panic.
			reexec.Quit(fmt.Errorf("%v", cause))
		}
	}()
	out := os.Stdout
	os.Stdout = os.Stderr // The PDF library prints its complaints.
	input, err := io.ReadAll(os.Stdin)
	var d Document
	if err = errors.Join(err, codec.Unmarshal(input, &d)); err != nil {
		return err
	}
	parse := htmlText
	if format == "pdf" {
		parse = pdfText
	}
	text, err := parse(d)
	if err != nil {
		return err
	}
	if len(text) > maxText {
		text = textfile.Head(text, maxText) + "\n\n[The rest is too long to read.]"
	}
	_, err = out.WriteString(text)
	return err
}
