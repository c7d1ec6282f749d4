package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/engine/command"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

func (e *env) agentCommand() *cobra.Command {
	var params gateway.RunParams
	cmd := &cobra.Command{
		Use:   "agent TEXT",
		Short: "Send one message and print the answer",
		Example: `  chela agent "what is in my notes?"
  chela agent --session trip "find a train"
  cat report.txt | chela agent "summarize"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			piped, err := e.pipedText(os.Stdin)
			if err != nil {
				return err
			}
			if len(args) == 0 && isCommand(strings.TrimSpace(piped)) {
				return errors.New(`the piped text starts like a command; give a command as an argument, or say what to do with the text, as in: chela agent "summarize"`)
			}
			params.Message = strings.Trim(strings.Join(args, " ")+"\n\n"+piped, "\n")
			params.Untrusted = strings.TrimSpace(piped) != ""
			if strings.TrimSpace(params.Message) == "" {
				return errors.New(`there is no message; give one, as in: chela agent "hello"`)
			}
			if err := useProject(&params); err != nil {
				return err
			}
			client, done, err := e.connectWith(cmd.Context(), func(o *app.Options) error {
				err := e.unattended(o.Config).UseModel(cmd.Context(), params.Model)
				if isCommand(params.Message) {
					// A slash command may need no model.
					return nil
				}
				return err
			})
			if err != nil {
				return err
			}
			defer done()
			brought, err := e.ask(cmd.Context(), client, params, working)
			for _, path := range brought.files {
				fmt.Fprintln(e.stdout, fileLine(path, inColour(e.stdout)))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&params.Session, "session", "", "the session's key or name (default: main)")
	cmd.Flags().StringVar(&params.Agent, "agent", "", "the agent's id")
	cmd.Flags().StringVar(&params.Model, "model", "", "the model for this message, as provider/model")
	cmd.Flags().StringVar(&params.Project, "project", "", projectUsage)
	return cmd
}

func isCommand(message string) bool { return strings.HasPrefix(message, "/") }

// ask runs one turn and prints it as it happens. While there is nothing to print, a
// terminal shows what waitingFor returns. An interrupt stops the turn.
func (e *env) ask(ctx context.Context, client *rpc.Client, params gateway.RunParams, waitingFor func() string) (shown, error) {
	interrupted, release := interruptible(ctx)
	defer release()
	stopped := make(chan string, 1)
	stop := func() {
		// From here on, a second interrupt ends the process.
		release()
		reply, err := gateway.AgentRun.Call(ctx, client, gateway.RunParams{Message: "/stop", Session: params.Session, Agent: params.Agent})
		if err != nil {
			fmt.Fprintln(e.stderr, "chela: cannot stop the turn:", err)
		}
		stopped <- reply.Text
	}
	cancelStop := context.AfterFunc(interrupted, stop)
	defer func() {
		if cancelStop() {
			return
		}
		// The caller says that the turn was stopped, but not what else was.
		if _, rest, ok := strings.Cut(<-stopped, command.AlsoStopped); ok {
			fmt.Fprintln(e.stderr, "Stopped", rest)
		}
	}()

	out, asking := &turnPrinter{env: e, waiting: e.newWaitingLine(waitingFor)}, &asker{env: e, client: client}
	params.Terminal = e.onTerminal()
	out.terminal = params.Terminal
	if inColour(e.stdout) {
		out.style = &styler{}
	}
	out.waiting.start()
	result, err := gateway.AgentRun.Stream(ctx, client, params, func(event turn.Event) {
		// A new event means that any open question was answered elsewhere.
		asking.dismiss()
		out.show(event)
		switch {
		case event.Kind == turn.EventApproval:
			out.endLine()
			asking.ask(ctx, event, release)
		case event.Page != "":
			// A hidden line has the terminal to itself, so Ctrl-C is no signal there.
			asking.askSecret(ctx, event.Page, release)
		case !out.midLine:
			out.waiting.start()
		}
	})
	out.waiting.clear()
	asking.dismiss()
	if err == nil && e.json {
		err = e.printJSON(result)
	} else if result.Status == turn.Done {
		out.finish(result.Text)
	}
	out.endLine()
	switch {
	case err != nil || result.Status == turn.Done:
		return out.shown, err
	case result.Status == turn.Stopped:
		return out.shown, turn.ErrStopped
	default:
		return out.shown, turnFailure(result.Text)
	}
}

// onTerminal reports whether a person reads all the output, and no program.
func (e *env) onTerminal() bool { return !e.json && isTerminal(e.stdout) && isTerminal(e.stderr) }
