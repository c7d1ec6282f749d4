package cli

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/gateway/dashboard"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) dashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dashboard",
		Short:   "Open the dashboard in a browser, signed in",
		Example: "  chela dashboard\n  chela dashboard --no-open",
		Args:    cobra.NoArgs,
	}
	noOpen := cmd.Flags().Bool("no-open", false, "only print the link")
	local := cmd.Flags().Bool("local", false, "link to this machine, also if the gateway has a public address")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return report(cmd, e, dashboard.LinkMethod, rpc.None{}, func(w io.Writer, link dashboard.SignInLink) {
			if *local {
				link.URL = link.LocalURL
			}
			fmt.Fprintln(w, link.URL)
			fmt.Fprintln(e.stderr, "The link signs one browser in, within five minutes.")
			if !*noOpen {
				openOnDesktop(link.URL)
			}
		})
	}
	return cmd
}

// openOnDesktop opens an address in the browser. A failure is harmless, since the address is printed too.
func openOnDesktop(url string) {
	switch {
	case runtime.GOOS == "darwin":
		_ = exec.Command("open", url).Start()
	case runtime.GOOS == "windows":
		_ = exec.Command("rundll32", "url.dll,FileProtocolHandler", url).Start()
	case os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != "":
		_ = exec.Command("xdg-open", url).Start()
	}
}
