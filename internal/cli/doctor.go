package cli

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/safety/sandbox/checkup"
)

type doctorReport struct {
	Sandbox checkup.Report `json:"sandbox"`
	Browser browserReport  `json:"browser"`
	// Warnings are settings that do not do what they seem to.
	Warnings []string `json:"warnings"`
	// Findings are faults of the files, the service and the running gateway.
	Findings []finding `json:"findings"`
}

// browserReport has the program that was found, or else the reason.
type browserReport struct {
	Path    string `json:"path,omitzero"`
	Problem string `json:"problem,omitzero"`
}

func findBrowser(c *config.Config) browserReport {
	if !c.Browser.Enabled {
		return browserReport{Problem: "turned off by browser.enabled"}
	}
	path, err := c.Browser.Find(c.Host)
	if err != nil {
		return browserReport{Problem: err.Error()}
	}
	return browserReport{Path: path}
}

func (e *env) addDoctor(root *cobra.Command) {
	doctor := &cobra.Command{
		Use:   "doctor",
		Short: "Check the config, files, database and service, and try what the sandbox enforces",
		Args:  cobra.NoArgs,
	}
	fix := doctor.Flags().Bool("fix", false, "mend what can be mended without loss")
	doctor.RunE = func(cmd *cobra.Command, _ []string) error { return e.doctor(cmd, *fix) }
	// The doctor runs this in the sandbox, which may have no other program that dials.
	doctor.AddCommand(&cobra.Command{
		Use:    "dial NETWORK ADDRESS",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			conn, err := net.DialTimeout(args[0], args[1], 5*time.Second)
			if err != nil {
				return err
			}
			return conn.Close()
		},
	})
	root.AddCommand(doctor)
}

func (e *env) doctor(cmd *cobra.Command, fix bool) error {
	dir, err := home.Locate()
	if err != nil {
		return err
	}
	c, err := config.Load(dir, os.Environ())
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	r := doctorReport{Browser: findBrowser(c), Warnings: configWarnings(c), Findings: examineHome(cmd.Context(), c, fix)}
	if r.Sandbox, err = checkup.Run(cmd.Context(), c.Tools.Exec.NewSandbox(c.Host, c.FeatureAgents()).Options, c.Shares(), []string{self, "doctor", "dial"}); err != nil {
		return err
	}
	if e.json {
		err = e.printJSON(r)
	} else {
		_, err = fmt.Fprint(e.stdout, printable(r.String()))
	}
	if err == nil && slices.ContainsFunc(r.Findings, func(f finding) bool { return f.Damage }) {
		return errors.New("the database is damaged, or cannot be read; the report has the fix")
	}
	return err
}

func configWarnings(c *config.Config) (warnings []string) {
	for _, agent := range c.AgentList() {
		if agent.Model.Primary == "" {
			warnings = append(warnings, fmt.Sprintf("the agent %s has no model set, so each start looks for one; `chela onboard` saves one", agent.ID))
		}
	}
	for _, folder := range slices.Concat(c.Tools.Exec.Folders.Read, c.Tools.Exec.Folders.Write) {
		if _, err := os.Stat(c.Path(folder)); err != nil {
			warnings = append(warnings, fmt.Sprintf("tools.exec.folders: %v; create it or take it off the list", err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Skills.Entries)) {
		skill := c.Skills.Entries[name]
		if skill.Enabled && skill.APIKey != "" && len(skill.Hosts) == 0 {
			warnings = append(warnings, fmt.Sprintf("skills.entries.%s.apiKey is not used; list the hosts that it is for in skills.entries.%[1]s.hosts", name))
		}
		if skill.Enabled && len(skill.Env) > 0 {
			warnings = append(warnings, fmt.Sprintf("skills.entries.%s.env can be read by the model; a key is safer as apiKey with hosts", name))
		}
	}
	return warnings
}

func (r doctorReport) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Sandbox level: %s\n", r.Sandbox.Level)
	for line := range strings.Lines(r.Sandbox.Refused) {
		fmt.Fprintf(&text, "  not %s\n", strings.TrimSpace(line))
	}
	for _, share := range r.Sandbox.Shared {
		fmt.Fprintf(&text, "  The owners' commands can %s %s\n", map[bool]string{false: "read", true: "read and change"}[share.Writable], share.Path)
	}
	fixes := []string{r.Sandbox.Fix}
	for _, check := range r.Sandbox.Checks {
		if check.OK {
			fmt.Fprintf(&text, "  yes  %s\n", check.Name)
			continue
		}
		fmt.Fprintf(&text, "  NO   %s: %s\n", check.Name, check.Detail)
		if !slices.Contains(fixes, check.Fix) {
			fixes = append(fixes, check.Fix)
		}
	}
	for _, fix := range fixes {
		if fix != "" {
			fmt.Fprintf(&text, "Fix: %s\n", fix)
		}
	}
	fmt.Fprintf(&text, "Browser: %s%s\n", r.Browser.Path, r.Browser.Problem)
	for _, warning := range r.Warnings {
		fmt.Fprintf(&text, "Warning: %s\n", warning)
	}
	for _, f := range r.Findings {
		fmt.Fprintln(&text, f)
	}
	return text.String()
}
