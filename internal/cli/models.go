package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/rpc"
)

const noModels = "No model is set. Run `chela onboard`."

func (e *env) addModels(root *cobra.Command) {
	list := &cobra.Command{
		Use:   "list",
		Short: "List the configured models and what each can do",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, models.ListMethod, rpc.AgentRef{}, showModels)
		},
	}
	var params models.StatusParams
	status := &cobra.Command{
		Use:   "status",
		Short: "Show which models and keys are failing, and why",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, models.StatusMethod, params, showModelStatus)
		},
	}
	status.Flags().BoolVar(&params.Probe, "probe", false, "send each key a tiny request, which is paid for")
	models := &cobra.Command{Use: "models", Short: "List and check the models, or sign in to ChatGPT", Args: cobra.NoArgs, RunE: list.RunE}
	models.AddCommand(list, status, e.modelsLoginCommand(), e.modelsLogoutCommand())
	root.AddCommand(models)
}

func showModels(w io.Writer, r models.Report) {
	if len(r.Models) == 0 {
		fmt.Fprintln(w, noModels)
		return
	}
	fmt.Fprintln(w, "MODEL\tALIAS\tWINDOW\tNOTES")
	for _, m := range r.Models {
		var notes []string
		for i, has := range []bool{m.Vision, m.Reasoning, m.Local} {
			if has {
				notes = append(notes, []string{"images", "reasoning", "local"}[i])
			}
		}
		fmt.Fprintf(w, "%s/%s\t%s\t%d\t%s\n", m.Provider, m.ID, cmp.Or(m.Alias, "-"), m.ContextWindow, cmp.Or(m.Problem, strings.Join(notes, ", ")))
	}
}

func showModelStatus(w io.Writer, r models.Report) {
	if len(r.Models) == 0 {
		fmt.Fprintln(w, noModels)
	}
	for _, m := range r.Models {
		name := m.Provider + "/" + m.ID
		if m.Problem != "" {
			fmt.Fprintf(w, "%s\t%s\n", name, m.Problem)
		}
		for _, key := range m.Keys {
			fmt.Fprint(w, name)
			if len(m.Keys) > 1 {
				fmt.Fprintf(w, ", key %d", key.Number)
			}
			switch {
			case key.Failure != "":
				fmt.Fprintf(w, "\t%s\n\tCause: %s\n", key.Problem, strings.Join(strings.Fields(key.Detail), " "))
			case key.ProbeMillis != nil:
				fmt.Fprintf(w, "\tanswered in %d ms\n", *key.ProbeMillis)
			default:
				fmt.Fprint(w, "\tno failure known; check with --probe\n")
			}
			if !key.CoolingUntil.IsZero() {
				fmt.Fprintf(w, "\tTried last for the next %s.\n", time.Until(key.CoolingUntil).Round(time.Second))
			}
		}
	}
}
