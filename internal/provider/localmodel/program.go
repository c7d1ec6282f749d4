package localmodel

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// firstWithoutConversion is the first Ollama that makes an MLX model of safetensors,
// which most machines cannot run, instead of a GGUF one.
const firstWithoutConversion = "0.34.1"

// pinnedDir holds the release that Chela has unpacked. It exists only when it is whole.
func (s *Server) pinnedDir() string { return filepath.Join(s.Dir, "ollama-"+Version) }

// Program returns the path of Ollama, or [ErrNotInstalled].
func (s *Server) Program() (string, error) {
	if s.Command != "" {
		path, err := exec.LookPath(s.Command)
		if err != nil {
			return "", fmt.Errorf("%w; correct or remove localModel.command", err)
		}
		return path, nil
	}
	for _, name := range []string{
		filepath.Join(s.pinnedDir(), "bin", "ollama"),
		filepath.Join(s.pinnedDir(), "ollama"),
		filepath.Join(s.Dir, "ollama", "bin", "ollama"), // Chela 0.1 installed it here.
		"ollama",
	} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNotInstalled
}

// versionOf runs an Ollama to learn its version, which also proves that it can run.
func (s *Server) versionOf(ctx context.Context, program string) (string, error) {
	// The command also asks a server for its version, so it is pointed at none.
	address, err := freeAddress()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env, cmd.WaitDelay = s.environment(address), time.Second
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w %s", err, textfile.Excerpt(string(output), 300))
	}
	_, version, _ := strings.Cut(string(output), "version is ")
	return strings.TrimSpace(version), nil
}

// convertsSafetensors reports whether an Ollama of the given version can import from
// Hugging Face. One whose version is unknown gets to try.
func convertsSafetensors(version string) bool {
	return slices.Compare(versionNumbers(version), versionNumbers(firstWithoutConversion)) < 0
}

func versionNumbers(version string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]) // What is missing counts as zero.
	return n
}
