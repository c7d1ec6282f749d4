// Package service runs the gateway, or a node, under the user's systemd or launchd.
package service

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/chela-agent/chela/internal/base/textfile"
)

// Options describe the gateway to run.
type Options struct {
	// OS is as in runtime.GOOS.
	OS string
	// Home is Chela's folder, and UserHome the user's.
	Home, UserHome string
	// ConfigHome is $XDG_CONFIG_HOME, if that is set.
	ConfigHome string
	// Program is the binary, and Path the PATH that it gets.
	Program, Path string
	// StopTimeout is how long a clean stop may take.
	StopTimeout time.Duration
	// Node has the service run `chela node`, beside any that runs a gateway.
	Node bool
}

// command returns the subcommand of chela that the service runs.
func (o Options) command() string {
	if o.Node {
		return "node"
	}
	return "gateway"
}

// A manager is one init system.
type manager interface {
	file() string
	definition() string
	// enable and disable return commands to run in turn.
	enable() [][]string
	disable() [][]string
	start(ctx context.Context) error
	// stop returns once the service has ended.
	stop(ctx context.Context) error
	state(ctx context.Context) string
	// advice says what else the service needs to run unattended, or nothing.
	advice(ctx context.Context) string
}

// A Service is the service of one home folder.
type Service struct {
	Options
	manager manager
}

// New returns the service of a home folder, which need not be installed.
func New(o Options) (*Service, error) {
	// Each other home folder gets a service of its own.
	var suffix string
	if o.Home != filepath.Join(o.UserHome, ".chela") {
		sum := sha256.Sum256([]byte(o.Home))
		suffix = fmt.Sprintf("-%x", sum[:4])
	}
	switch o.OS {
	case "linux":
		if o.Node {
			suffix = "-node" + suffix
		}
		return &Service{o, systemd{o, "chela" + suffix + ".service"}}, nil
	case "darwin":
		return &Service{o, launchd{o, "chela." + o.command() + suffix}}, nil
	}
	return nil, fmt.Errorf("there is no service for %s; have your own supervisor run `chela %s`", o.OS, o.command())
}

// Status is how a service stands.
type Status struct {
	File      string `json:"file"`
	Installed bool   `json:"installed"`
	// State is the service manager's own word.
	State string `json:"state,omitzero"`
	// OtherProgram says that the service runs another binary than this one.
	OtherProgram bool   `json:"otherProgram,omitzero"`
	Advice       string `json:"advice,omitzero"`
}

// Status asks the service manager.
func (s *Service) Status(ctx context.Context) Status {
	status := Status{File: s.manager.file()}
	if text, err := textfile.Read(status.File); err == nil {
		status.Installed, status.State, status.Advice = true, s.manager.state(ctx), s.manager.advice(ctx)
		status.OtherProgram = !strings.Contains(text, systemdProgram(s.Options)) && !strings.Contains(text, plistString(s.Program))
	}
	return status
}

// Install writes the service's file and has it start at each login. It does not start it.
func (s *Service) Install(ctx context.Context) error {
	if strings.ContainsFunc(s.Home+s.Program+s.Path, unicode.IsControl) {
		return errors.New("a service's file cannot hold the control character in CHELA_HOME, PATH or the program's path; remove it")
	}
	file := s.manager.file()
	_, existed := os.Stat(file)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.MkdirAll(filepath.Join(s.Home, "logs"), 0o700)); err != nil {
		return err
	}
	if err := textfile.Write(file, []byte(s.manager.definition())); err != nil {
		return err
	}
	err := runAll(ctx, s.manager.enable()...)
	if err != nil && existed != nil {
		return errors.Join(fmt.Errorf("%w\nLog in as this user, not through su or sudo; in a container, run `chela %s` itself", err, s.command()), os.Remove(file))
	}
	return err
}

// Uninstall stops the service and removes its file.
func (s *Service) Uninstall(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	if err := runAll(ctx, s.manager.disable()...); err != nil {
		return err
	}
	return os.Remove(s.manager.file())
}

// Start starts the service, unless it runs.
func (s *Service) Start(ctx context.Context) error { return s.control(ctx, s.manager.start) }

// Stop ends the service, and keeps it from being restarted.
func (s *Service) Stop(ctx context.Context) error { return s.control(ctx, s.manager.stop) }

func (s *Service) control(ctx context.Context, action func(context.Context) error) error {
	if _, err := os.Stat(s.manager.file()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no service is installed for %s; `chela %s install` makes one", s.Home, s.command())
	}
	return action(ctx)
}

func runAll(ctx context.Context, commands ...[]string) error {
	for _, words := range commands {
		if out, err := run(ctx, words...); err != nil {
			return fmt.Errorf("`%s` failed (%w): %s", strings.Join(words, " "), err, out)
		}
	}
	return nil
}

func run(ctx context.Context, words ...string) (string, error) {
	out, err := exec.CommandContext(ctx, words[0], words[1:]...).CombinedOutput()
	return strings.TrimSpace(string(out)), err
}
