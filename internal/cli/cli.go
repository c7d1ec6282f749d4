// Package cli is the chela command. Results go to standard output and all else to
// standard error.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/base/version"
	"github.com/chela-agent/chela/internal/rpc"
)

// env is what every command works with.
type env struct {
	stdout, stderr io.Writer
	// json asks for results as JSON.
	json bool
	// resume has the chat begin by picking a conversation.
	resume bool
	extras app.Extras
}

// Main runs the command line and returns the exit code.
func Main(args []string, extras app.Extras) int {
	e := &env{stdout: os.Stdout, stderr: os.Stderr, extras: extras}
	root := &cobra.Command{
		Use:           "chela",
		Short:         "A self-hosted AI assistant for your chat apps",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().BoolVar(&e.json, "json", false, "print results as JSON")
	root.AddCommand(
		e.addressCommand(),
		e.agentCommand(),
		e.agentsCommand(),
		e.approvalsCommand(),
		e.auditCommand(),
		e.configCommand(),
		e.channelsCommand(),
		e.connectCommand(),
		e.cronCommand(),
		e.dashboardCommand(),
		e.traceCommand(),
		e.devicesCommand(),
		e.gatewayCommand(),
		e.mcpCommand(),
		e.nodeCommand(),
		e.nodesCommand(),
		e.pluginsCommand(),
		e.policyCommand(),
		e.sessionsCommand(),
		e.storeCommand(),
		e.tokensCommand(),
		e.usageCommand(),
		e.budgetCommand(),
		e.pairingCommand(),
		e.statusCommand(),
		e.healthCommand(),
		e.importCommand(),
		e.logsCommand(),
		e.changesCommand(),
		e.undoCommand(),
		e.backupCommand(),
		e.restoreCommand(),
	)
	e.addSetup(root)
	root.Flags().BoolVarP(&e.resume, "resume", "r", false, "pick an earlier conversation to go on with")
	e.addDoctor(root)
	e.addModels(root)
	e.addMemory(root)
	e.addSkills(root)
	explainMistakes(root)
	groupHelp(root)
	var began bool
	markStarted(root, &began)
	root.SetArgs(args)
	if err := root.Execute(); err != nil {
		fmt.Fprintln(e.stderr, "chela:", printable(err.Error()))
		return exitCode(err, began)
	}
	return 0
}

// interruptible returns a context that Ctrl-C or a service manager ends.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

// report calls a method and shows its result.
func report[Params, Result any](cmd *cobra.Command, e *env, method rpc.Method[Params, Result], params Params, write func(io.Writer, Result)) error {
	result, err := call(cmd, e, method, params)
	if err != nil {
		return err
	}
	return show(e, result, write)
}

func call[Params, Result any](cmd *cobra.Command, e *env, method rpc.Method[Params, Result], params Params) (result Result, err error) {
	client, done, err := e.connect(cmd.Context())
	if err != nil {
		return result, err
	}
	defer done()
	return method.Call(cmd.Context(), client, params)
}

// show prints a result: as JSON if asked, else through write, whose tabs become columns.
func show[Result any](e *env, result Result, write func(io.Writer, Result)) error {
	if e.json || write == nil {
		return e.printJSON(result)
	}
	var text strings.Builder
	write(&text, result)
	table := tabwriter.NewWriter(e.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, printable(text.String()))
	return table.Flush()
}

func (e *env) printJSON(v any) error {
	data, err := codec.MarshalIndent(v)
	if err == nil {
		_, err = fmt.Fprintf(e.stdout, "%s\n", data)
	}
	return err
}

// printable drops control characters, so that no model or sender can drive the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
