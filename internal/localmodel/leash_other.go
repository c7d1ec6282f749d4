//go:build !unix

package localmodel

import (
	"errors"
	"os"
	"os/exec"
)

func leashed(*os.File, ...string) (*exec.Cmd, error) {
	return nil, errors.New("a child cannot be tied to Chela on this system; start Ollama yourself and use a model named ollama/NAME")
}
