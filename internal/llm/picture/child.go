package picture

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/chela-agent/chela/internal/base/reexec"
	"github.com/chela-agent/chela/internal/base/textfile"
)

// What a child may take. A progressive JPEG of 50 megapixels needs 375 MB.
const (
	childMemory  = 512 << 20
	childTimeout = 2 * time.Minute
)

// role is this program as the scaler of one large picture. Its memory is capped, and goes
// back to the system when it ends.
var role = reexec.Register(reexec.Role{Name: "chela-picture", Main: func([]string) int {
	go reexec.Limit(childMemory, childTimeout)
	small, err := scale(os.Stdin)
	if err == nil {
		_, err = os.Stdout.Write(small)
	}
	if err != nil {
		reexec.Quit(err)
	}
	return 0
}})

func scaleInChild(ctx context.Context, file io.Reader) ([]byte, error) {
	cmd := role.Command(ctx)
	// The child gets a pipe, and never the file itself.
	cmd.Stdin = struct{ io.Reader }{file}
	small, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*exec.ExitError](err); ok && len(failure.Stderr) > 0 {
		return nil, errors.New(textfile.Excerpt(string(failure.Stderr), 150))
	}
	return small, err
}
