package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/automation/schedule"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/textfile"
	"github.com/chela-agent/chela/internal/rpc"
)

func (e *env) cronCommand() *cobra.Command {
	one := func(use, short string, run func(*cobra.Command, schedule.JobRef) error) *cobra.Command {
		return &cobra.Command{Use: use + " ID", Short: short, Args: cobra.ExactArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return run(cmd, schedule.JobRef{ID: args[0]})
		}}
	}
	enable := func(on bool) func(*cobra.Command, schedule.JobRef) error {
		return func(cmd *cobra.Command, job schedule.JobRef) error {
			return report(cmd, e, schedule.UpdateMethod, schedule.JobPatch{JobRef: job, Patch: schedule.Spec{Enabled: &on}}, showJob)
		}
	}
	say := func(text string) func(io.Writer, schedule.JobDone) {
		return func(w io.Writer, _ schedule.JobDone) { fmt.Fprintln(w, text) }
	}
	remove := one("remove", "Remove a job", func(cmd *cobra.Command, job schedule.JobRef) error {
		return report(cmd, e, schedule.RemoveMethod, job, say("Removed."))
	})
	remove.Aliases = []string{"rm"}
	cmd := &cobra.Command{Use: "cron", Short: "Schedule reminders, tasks and watches"}
	cmd.AddCommand(e.cronAdd(), e.cronEdit(), remove,
		one("enable", "Let a job run again", enable(true)),
		one("disable", "Pause a job", enable(false)),
		one("run", "Run a job now", func(cmd *cobra.Command, job schedule.JobRef) error {
			return report(cmd, e, schedule.RunMethod, schedule.JobStart{JobRef: job}, say("Started. `chela cron runs "+job.ID+"` shows how it went."))
		}),
		&cobra.Command{Use: "list", Short: "List the jobs", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return report(cmd, e, schedule.ListMethod, schedule.JobQuery{IncludeDisabled: true, Paging: rpc.Paging{Limit: 1000}}, showJobs)
		}},
		&cobra.Command{Use: "runs [ID]", Short: "Show recent runs, and whether their text arrived", Args: cobra.MaximumNArgs(1), RunE: func(cmd *cobra.Command, args []string) error {
			return report(cmd, e, schedule.RunsMethod, schedule.RunQuery{JobRef: schedule.JobRef{ID: strings.Join(args, "")}, Paging: rpc.Paging{Limit: 30}}, showJobRuns)
		}})
	return cmd
}

// jobFlags adds the flags that describe a job, and returns what reads them.
func jobFlags(cmd *cobra.Command) func() (schedule.Spec, error) {
	var spec schedule.Spec
	var every, input, webhook string
	var silent bool
	for _, f := range []struct {
		into        *string
		name, usage string
	}{
		{&spec.Name, "name", "the job's name"},
		{&spec.Schedule.At, "at", `run once: "2027-01-31 09:00", or "20m" from now`},
		{&every, "every", `run at this pace: "30m", "1d"`},
		{&spec.Schedule.Expr, "cron", `run at these times: "0 9 * * 1-5"`},
		{&spec.Schedule.TZ, "tz", "the time zone (default: the owner's)"},
		{&spec.Payload.Text, "remind", "send this text, with no model"},
		{&spec.Payload.Message, "message", "give the model this task"},
		{&spec.Payload.Command, "watch", "run this command, and give --message only when its output changes"},
		{&spec.Payload.Workflow, "workflow", "run this workflow"},
		{&input, "input", "the workflow's input, as JSON"},
		{&spec.Payload.Model, "model", "the model (default: the agent's)"},
		{&spec.SessionTarget, "session", `"isolated", or "main" to run with the chat's history`},
		{&spec.AgentID, "agent", "the agent (default: the default one)"},
		{&spec.Delivery.Channel, "channel", "send the result on this channel"},
		{&spec.Delivery.To, "to", "send the result to this chat (default: where you wrote last)"},
		{&webhook, "webhook", "post the result to this address instead"},
	} {
		cmd.Flags().StringVar(f.into, f.name, "", f.usage)
	}
	cmd.Flags().IntVar(&spec.Payload.TimeoutSeconds, "timeout", 0, "seconds that a run may take (default: 600)")
	cmd.Flags().BoolVar(&silent, "no-deliver", false, "send the result nowhere")
	cmd.MarkFlagsMutuallyExclusive("at", "every", "cron")
	cmd.MarkFlagsMutuallyExclusive("remind", "watch", "workflow")
	cmd.MarkFlagsMutuallyExclusive("remind", "message")
	for _, other := range []string{"to", "channel", "no-deliver"} {
		cmd.MarkFlagsMutuallyExclusive("webhook", other)
	}
	return func() (schedule.Spec, error) {
		pace, ok := schedule.ParseLength(every)
		spec.Schedule.EveryMs = pace.Milliseconds()
		if every != "" && !ok {
			return spec, fmt.Errorf(`--every %q is not a length of time; write it as "30m", "2h" or "1d"`, every)
		}
		if input != "" {
			spec.Payload.Input = codec.Raw(input)
			if !codec.IsObject(input) {
				return spec, errors.New(`--input must be a JSON object, such as '{"topic": "tides"}'`)
			}
		}
		if webhook != "" {
			spec.Delivery.Mode, spec.Delivery.To = "webhook", webhook
		}
		if silent {
			spec.Delivery.Mode = "none"
		}
		return spec, nil
	}
}

func (e *env) cronAdd() *cobra.Command {
	cmd := &cobra.Command{Use: "add", Short: "Add a job", Args: cobra.NoArgs, Example: `  chela cron add --at 20m --remind "Take the bread out"
  chela cron add --cron "0 7 * * 1-5" --name briefing --message "Give me my morning briefing"
  chela cron add --every 1h --watch "curl -fsS https://example.com/prices" --message "Tell me if anything got cheaper"`}
	read := jobFlags(cmd)
	cmd.MarkFlagsOneRequired("at", "every", "cron")
	cmd.MarkFlagsOneRequired("remind", "message", "watch", "workflow")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spec, err := read()
		if err != nil {
			return err
		}
		if err := report(cmd, e, schedule.AddMethod, spec, showJob); err != nil {
			return err
		}
		status, err := call(cmd, e, schedule.StatusMethod, rpc.None{})
		if status.Reason != "" {
			fmt.Fprintln(e.stderr, status.Reason)
		}
		return err
	}
	return cmd
}

func (e *env) cronEdit() *cobra.Command {
	cmd := &cobra.Command{Use: "edit ID", Short: "Change a job", Args: cobra.ExactArgs(1)}
	read := jobFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		patch, err := read()
		if err != nil {
			return err
		}
		return report(cmd, e, schedule.UpdateMethod, schedule.JobPatch{JobRef: schedule.JobRef{ID: args[0]}, Patch: patch}, showJob)
	}
	return cmd
}

func showJob(w io.Writer, job schedule.Job) { fmt.Fprintln(w, job.Summary()) }

func showJobs(w io.Writer, list schedule.JobList) {
	if len(list.Jobs) == 0 {
		fmt.Fprintln(w, "Nothing is scheduled. Ask in a chat, or see `chela cron add --help`.")
		return
	}
	fmt.Fprintln(w, "ID\tNAME\tKIND\tSCHEDULE\tNEXT\tLAST RUN\tAGENT\tBY")
	for _, j := range list.Jobs {
		next := cmp.Or(j.NextLocal(), "-")
		if j.State.AuthorShutOut {
			next = "never: its author is shut out"
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", j.ID, j.Name, j.Payload.Kind, j.Schedule, next, cmp.Or(j.State.LastRunStatus, "-"), j.AgentID, j.User)
	}
}

func showJobRuns(w io.Writer, list schedule.RunList) {
	fmt.Fprintln(w, "STARTED\tJOB\tSTATUS\tDELIVERY\tSUMMARY")
	for _, r := range list.Entries {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\n", time.UnixMilli(r.StartedMs).Format(time.DateTime), r.Job, r.Status, r.Delivery, textfile.Excerpt(cmp.Or(r.DeliveryError, r.Summary), 80))
	}
}
