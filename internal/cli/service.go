package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/backoff"
	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/service"
	"github.com/chela-agent/chela/internal/provider"
)

// stopMargin is what a stop may take beyond gateway.shutdownSeconds.
const stopMargin = 15 * time.Second

type serviceAction func(context.Context, *service.Service) error

func (e *env) serviceCommands() (commands []*cobra.Command) {
	add := func(name, short string, action serviceAction) {
		commands = append(commands, &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := findService(0)
			if err == nil {
				err = action(cmd.Context(), s)
			}
			if err != nil {
				return err
			}
			report := serviceReport{Service: s.Status(cmd.Context())}
			if holder, _, err := askGateway(cmd.Context(), s.Home); err == nil {
				report.Running, report.PID, report.URL = true, holder.PID, holder.URL
			}
			return show(e, report, showService)
		}})
	}
	add("install", "Run the gateway as a service of this user, now and at each login", e.installService)
	add("uninstall", "Stop the service and remove it", func(ctx context.Context, s *service.Service) error { return s.Uninstall(ctx) })
	add("start", "Start the service", startService)
	add("stop", "Stop the service, once open work has finished", stopService)
	add("restart", "Stop the service and start it again", restartService)
	add("status", "Show whether the service is installed and the gateway runs", func(context.Context, *service.Service) error { return nil })
	return commands
}

func findService(stopTimeout time.Duration) (*service.Service, error) {
	o, err := serviceOptions(stopTimeout)
	if err != nil {
		return nil, err
	}
	return service.New(o)
}

func serviceOptions(stopTimeout time.Duration) (service.Options, error) {
	dir, err := home.Locate()
	user, userErr := os.UserHomeDir()
	// This keeps a link such as a package manager's, whose target changes with each upgrade.
	program, programErr := exec.LookPath(os.Args[0])
	program, absErr := filepath.Abs(program)
	return service.Options{
		OS: runtime.GOOS, Home: dir, UserHome: user, ConfigHome: os.Getenv("XDG_CONFIG_HOME"),
		Program: program, Path: os.Getenv("PATH"), StopTimeout: stopTimeout,
	}, errors.Join(err, userErr, programErr, absErr)
}

// serviceConfig reads the config as the service will, without the shell's variables.
func serviceConfig(s *service.Service) (*config.Config, error) {
	environ := []string{"HOME=" + s.UserHome, "PATH=" + s.Path}
	for _, name := range []string{"USER", "LANG", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} {
		environ = append(environ, name+"="+os.Getenv(name))
	}
	c, err := config.Load(s.Home, environ)
	if err != nil {
		return nil, fmt.Errorf("the service could not start, so it was left as it is. It has none of this shell's variables.\n%w", err)
	}
	return c, nil
}

func (e *env) installService(ctx context.Context, s *service.Service) error {
	c, err := serviceConfig(s)
	if err != nil {
		return err
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); value != "" && c.Vars.Get(name) == "" && configures(name) {
			fmt.Fprintf(e.stderr, "%s is set only in this shell. If the service needs it, put it in %s.\n", name, filepath.Join(s.Home, config.EnvName))
		}
	}
	if s, err = findService(time.Duration(c.Gateway.ShutdownSeconds)*time.Second + stopMargin); err != nil {
		return err
	}
	if err := s.Install(ctx); err != nil {
		return err
	}
	return restartService(ctx, s)
}

// configures reports whether Chela reads a variable though the config does not name it.
func configures(name string) bool {
	for _, vendor := range provider.Vendors() {
		if strings.HasPrefix(name, vendor.KeyVar) {
			return true
		}
	}
	return strings.HasPrefix(name, "CHELA__") || strings.HasSuffix(name, "_BOT_TOKEN")
}

func restartService(ctx context.Context, s *service.Service) error {
	// A running gateway keeps its last good config, but a new one would not start on a broken file.
	if _, err := serviceConfig(s); err != nil {
		return err
	}
	if err := stopService(ctx, s); err != nil {
		return err
	}
	return startService(ctx, s)
}

func stopService(ctx context.Context, s *service.Service) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	// A gateway may run outside the service. One that is ending no longer announces itself.
	lock, holder, err := claimHome(ctx, s.Home, func(h home.Holder) bool {
		if backoff.Sleep(ctx, time.Second) != nil {
			return false
		}
		still, err := home.FindHolder(s.Home)
		return err == nil && still == h && h.Serving
	})
	if lock != nil {
		return errors.Join(err, lock.Release())
	} else if err != nil {
		return err
	}
	return fmt.Errorf("the service is stopped, but process %d runs a gateway on %s outside it; end that, then run `chela gateway start`", holder.PID, s.Home)
}

func startService(ctx context.Context, s *service.Service) error {
	if _, err := serviceConfig(s); err != nil {
		return err
	}
	if err := s.Start(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, handoverTimeout)
	defer cancel()
	for backoff.Sleep(ctx, 50*time.Millisecond) == nil {
		if _, _, err := askGateway(ctx, s.Home); err == nil {
			return nil
		}
	}
	return errors.New("the service was started, but the gateway does not answer; run `chela gateway stop` and then `chela gateway` to see why")
}

type serviceReport struct {
	Service service.Status `json:"service"`
	Running bool           `json:"running"`
	PID     int            `json:"pid,omitzero"`
	URL     string         `json:"url,omitzero"`
}

func showService(w io.Writer, r serviceReport) {
	if r.Service.Installed {
		fmt.Fprintf(w, "Service\t%s (%s)\n", r.Service.State, r.Service.File)
	} else {
		fmt.Fprintln(w, "Service\tnot installed")
	}
	if r.Running {
		fmt.Fprintf(w, "Gateway\trunning at %s (process %d)\n", r.URL, r.PID)
	} else {
		fmt.Fprintln(w, "Gateway\tnot running")
	}
	if r.Service.OtherProgram {
		fmt.Fprintf(w, "Note\t%s\n", otherBinaryWarning)
	}
	if r.Service.Advice != "" {
		fmt.Fprintf(w, "Note\t%s\n", r.Service.Advice)
	}
}

const otherBinaryWarning = "The service runs another binary than this one. `chela gateway install` makes it run this one."
