package localmodel

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

func (s *Server) prefix() string { return filepath.Join(s.Dir, "ollama") }

// Program returns the path of Ollama, or [ErrNotInstalled].
func (s *Server) Program() (string, error) {
	if s.Command != "" {
		path, err := exec.LookPath(s.Command)
		if err != nil {
			return "", fmt.Errorf("%w; correct or remove localModel.command", err)
		}
		return path, nil
	}
	for _, name := range []string{filepath.Join(s.prefix(), "bin", "ollama"), "ollama"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

// An Installer is a command line that installs Ollama.
type Installer []string

// Installer returns the way to install Ollama on this machine, or nil.
func (s *Server) Installer() Installer {
	// Left to itself the solver may pick gigabytes of CUDA for a machine with no card.
	build := "ollama=*=cpu*"
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		build = "ollama"
	}
	for _, installer := range []Installer{
		{"brew", "install", "ollama"},
		{"micromamba", "create", "--yes", "--quiet", "--prefix", s.prefix(), "--override-channels", "--channel", "conda-forge", build},
	} {
		if _, err := exec.LookPath(installer[0]); err == nil {
			return installer
		}
	}
	return nil
}

// Run installs Ollama and shows the package manager's output.
func (i Installer) Run(ctx context.Context, output io.Writer) error {
	cmd := exec.CommandContext(ctx, i[0], i[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`%s` failed (%w); install Ollama from https://ollama.com/download and run chela again", strings.Join(i, " "), err)
	}
	return nil
}
