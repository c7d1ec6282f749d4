package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/ops/nodehost"
	"github.com/chela-agent/chela/internal/ops/service"
	"github.com/chela-agent/chela/internal/safety/netguard"
)

// nodeFlags replace the saved settings that they name.
type nodeFlags struct {
	name, ca, commands         string
	read, write, hosts, ranges []string
	quiet                      bool
}

func (e *env) nodeCommand() *cobra.Command {
	var f nodeFlags
	run := func(cmd *cobra.Command, args []string) error { return e.withNode(cmd, args, &f, (*nodehost.Host).Run) }
	cmd := &cobra.Command{
		Use: "node [GATEWAY]", Short: "Lend this machine to a gateway that runs elsewhere", Args: cobra.MaximumNArgs(1),
		Long:    "Lend this machine to a gateway that runs elsewhere. The address and the flags are saved, so later `chela node` is enough.\nA flag replaces its saved value, and an empty one clears it.",
		Example: "  chela node https://chela.example.com --name laptop --read ~/Documents\n  chela node install",
		RunE:    run,
	}
	// This is OpenClaw's spelling.
	alias := &cobra.Command{Use: "run [GATEWAY]", Short: "Do the same as `chela node`", Args: cmd.Args, RunE: run}
	install := &cobra.Command{
		Use: "install [GATEWAY]", Short: "Pair, then run the node as a service of this user", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return e.installNode(cmd, args, &f) },
	}
	for _, c := range []*cobra.Command{cmd, alias, install} {
		flags := c.Flags()
		flags.StringVar(&f.name, "name", "", "the name to ask for (default: this machine's)")
		flags.StringArrayVar(&f.read, "read", nil, "a folder that may be read; repeat it for more")
		flags.StringArrayVar(&f.write, "write", nil, "a folder that commands may also change")
		flags.StringSliceVar(&f.hosts, "host", nil, "a host that commands may reach")
		flags.StringSliceVar(&f.ranges, "range", nil, "private addresses that such a host may have, as in 192.168.1.0/24")
		flags.StringVar(&f.commands, "commands", "", "sandbox (at first), off or unconfined")
		flags.StringVar(&f.ca, "ca", "", "a PEM file that vouches for the gateway's certificate")
	}
	cmd.Flags().BoolVar(&f.quiet, "quiet", false, "print only errors that end the node")
	manage := func(use, short string, action func(*service.Service, context.Context) error) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := findNodeService()
			if err == nil {
				err = action(s, cmd.Context())
			}
			if err != nil {
				return err
			}
			return show(e, s.Status(cmd.Context()), showNodeService)
		}}
	}
	cmd.AddCommand(alias, install,
		manage("uninstall", "Stop the node's service and remove it", (*service.Service).Uninstall),
		manage("status", "Show how the node's service stands", func(*service.Service, context.Context) error { return nil }),
	)
	return cmd
}

// apply makes paths whole, since the node may next be started from another folder.
func (f *nodeFlags) apply(cmd *cobra.Command, s *nodehost.Settings) (err error) {
	whole := func(paths ...string) (all []string) {
		for _, path := range paths {
			if path != "" && !strings.HasPrefix(path, "~") {
				var absErr error
				path, absErr = filepath.Abs(path)
				err = errors.Join(err, absErr)
			}
			all = append(all, path)
		}
		return slices.DeleteFunc(all, func(path string) bool { return path == "" })
	}
	for flag, set := range map[string]func(){
		"name":     func() { s.Name = f.name },
		"commands": func() { s.Commands = f.commands },
		"ca":       func() { s.CA = strings.Join(whole(f.ca), "") },
		"read":     func() { s.Read = whole(f.read...) },
		"write":    func() { s.Write = whole(f.write...) },
		"host":     func() { s.Hosts = convert[netguard.HostPattern](f.hosts) },
		"range":    func() { s.Ranges = convert[netguard.AddressRange](f.ranges) },
	} {
		if cmd.Flags().Changed(flag) {
			set()
		}
	}
	return err
}

func convert[T ~string](texts []string) (all []T) {
	for _, text := range texts {
		all = append(all, T(text))
	}
	return all
}

// withNode saves the settings that the command line changes, and uses the node that they describe.
func (e *env) withNode(cmd *cobra.Command, args []string, f *nodeFlags, use func(*nodehost.Host, context.Context) error) error {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	lock, err := home.Acquire(filepath.Join(dir, nodehost.Folder))
	if errors.Is(err, home.ErrHeld) {
		return errors.New("this machine's node is running already; end it first, or change its service with `chela node install`")
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Release() }()
	saved, err := nodehost.LoadSettings(dir)
	o := nodehost.Options{Host: setting.Host{Home: dir, Vars: userVars()}, Settings: saved, Say: func(format string, args ...any) {
		if !f.quiet {
			fmt.Fprintln(e.stderr, printable(fmt.Sprintf(format, args...)))
		}
	}}
	if len(args) > 0 {
		o.Settings.Gateway = args[0]
	}
	if err := errors.Join(err, f.apply(cmd, &o.Settings)); err != nil {
		return err
	}
	// A file that nothing has changed keeps its comments.
	changed := fmt.Sprintf("%q", saved) != fmt.Sprintf("%q", o.Settings)
	host, err := nodehost.New(o)
	if err == nil && changed {
		err = o.Settings.Save(dir)
	}
	if err != nil {
		return err
	}
	o.Say("This machine offers to:\n  %s", strings.Join(host.Offer().Lines(), "\n  "))
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	return use(host, ctx)
}

func userVars() setting.Vars {
	vars := setting.Vars{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		vars.SetDefault(name, value)
	}
	if user, err := os.UserHomeDir(); err == nil {
		vars.SetDefault("HOME", user)
	}
	return vars
}

func findNodeService() (*service.Service, error) {
	o, err := serviceOptions(20 * time.Second)
	if err != nil {
		return nil, err
	}
	o.Node = true
	return service.New(o)
}

func (e *env) installNode(cmd *cobra.Command, args []string, f *nodeFlags) error {
	ctx := cmd.Context()
	s, err := findNodeService()
	if err != nil {
		return err
	}
	installed := s.Status(ctx).Installed
	if installed {
		if err := s.Stop(ctx); err != nil {
			return err
		}
	}
	if err = e.withNode(cmd, args, f, (*nodehost.Host).Pair); err == nil {
		err = s.Install(ctx)
	}
	// A mistake in the flags must not leave the service stopped.
	if err == nil || installed {
		err = errors.Join(err, s.Start(ctx))
	}
	if err != nil {
		return err
	}
	return show(e, s.Status(ctx), showNodeService)
}

func showNodeService(w io.Writer, s service.Status) {
	if !s.Installed {
		fmt.Fprintln(w, "Service\tnot installed")
		return
	}
	fmt.Fprintf(w, "Service\t%s (%s)\n", s.State, s.File)
	if s.Advice != "" {
		fmt.Fprintf(w, "Note\t%s\n", s.Advice)
	}
}
