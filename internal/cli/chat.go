package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/ops/monitor"
	"github.com/chela-agent/chela/internal/ops/setup"
	"github.com/chela-agent/chela/internal/provider/models"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/turn"
)

// A terminalChat is a conversation on standard input and output.
type terminalChat struct {
	*env
	console *console
	params  gateway.RunParams
	// unsaved is set while the --model of a first run has yet to answer. Only then
	// does it become the default, so that a typing error never does.
	unsaved *setup.Setup
	log     *os.File
	warmUp  warmUp
	news    news
	// model is the one that the chat began with, and spent what its session had cost today at the last look.
	model    string
	spent    store.Spend
	attached attachments
	shown    shown
}

func (e *env) chat(ctx context.Context, params gateway.RunParams) error {
	c := &terminalChat{env: e, console: e.newConsole(), params: params}
	if e.resume && !c.console.interactive() {
		return errors.New("--resume needs a terminal to pick on; in a script, name the session with --session")
	}
	defer func() { c.log.Close() }()
	client, done, err := e.connectWith(ctx, func(o *app.Options) error { return c.prepare(ctx, o) })
	if err != nil {
		return err
	}
	defer done()
	if err := c.offerProject(ctx); err != nil {
		return err
	}
	if err := c.greet(ctx, client); err != nil {
		return err
	}
	if c.console.interactive() {
		if e.resume {
			if err := c.resumeOne(ctx, client, ""); err != nil {
				return err
			}
		}
		defer c.news.follow(ctx)()
		c.warm(ctx, client)
		defer c.warmUp.stop()
		fmt.Fprintln(c.console)
	}
	return c.converse(ctx, client)
}

// prepare readies a home that no gateway holds. On a terminal, the chat's process also serves as the gateway.
func (c *terminalChat) prepare(ctx context.Context, o *app.Options) (err error) {
	s := newSetup(o.Config, c.console)
	s.Interactive, s.Save = c.console.interactive(), true
	firstRun := s.Model() == "" && c.params.Model == ""
	if err := s.UseModel(ctx, c.params.Model); err != nil {
		return err
	}
	if firstRun {
		if err := s.ConfirmZone(ctx); err != nil {
			return err
		}
		if err := s.OfferRecall(ctx); err != nil {
			return err
		}
	}
	if s.Model() == "" {
		c.unsaved, o.Config.Agents.Defaults.Model.Primary = s, c.params.Model
	}
	if !s.Interactive {
		return nil
	}
	if g := &o.Config.Gateway; portTaken(g) {
		fmt.Fprintf(c.stderr, "Port %d is taken, so the HTTP API is on a free one for now; set gateway.port to choose it.\n", g.Port)
		g.Port = 0
	}
	c.log, err = os.OpenFile(filepath.Join(o.Config.Home, "chat.log"), os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	o.Serve, o.Log = true, c.log
	return err
}

func portTaken(g *gateway.Config) bool {
	host := "127.0.0.1"
	if g.Bind == "lan" {
		host = ""
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(g.Port)))
	return err != nil || listener.Close() != nil
}

func (c *terminalChat) greet(ctx context.Context, client *rpc.Client) error {
	if !c.console.interactive() {
		return nil
	}
	status, err := monitor.StatusMethod.Call(ctx, client, rpc.None{})
	if err != nil {
		return err
	}
	offered, err := gateway.CommandsList.Call(ctx, client, gateway.CommandQuery{})
	if err != nil {
		return err
	}
	commands := slices.Clone(ownCommands)
	for _, command := range offered.Commands {
		commands = append(commands, "/"+command.Name)
	}
	c.console.enableEditing(filepath.Join(status.Home, "chat.history"), commands)
	c.news.client, c.news.console = client, c.console
	c.news.switchTo(turn.ParseSessionKey(c.params.Session, cmp.Or(strings.ToLower(c.params.Agent), status.Agents[0].ID)))
	c.spent, _, _ = c.spentToday(ctx, client) // The footer does without.
	model := c.params.Model
	for _, agent := range status.Agents {
		if c.params.Agent == "" || c.params.Agent == agent.ID {
			model = cmp.Or(model, agent.Model, "no model")
		}
	}
	for _, problem := range status.Problems {
		fmt.Fprintln(c.console, "Warning:", problem)
	}
	var going *gateway.SessionInfo
	if d, err := gateway.SessionsDescribe.Call(ctx, client, gateway.SessionRef{Key: string(c.news.following())}); err == nil && d.Session != nil && d.Session.Model != "" {
		going, model = d.Session, cmp.Or(c.params.Model, d.Session.Provider+"/"+d.Session.Model)
	}
	c.model = model
	fmt.Fprintf(c.console, "Chela, with %s.\n", model)
	if models, err := models.ListMethod.Call(ctx, client, rpc.AgentRef{}); err == nil {
		for _, m := range models.Models {
			if m.Provider+"/"+m.ID == model && m.Problem != "" {
				fmt.Fprintln(c.console, "Warning:", m.Problem)
			}
		}
	}
	hints := "/help lists commands, @ attaches a file, and Tab completes both.\nCtrl-C stops an answer, Ctrl-D leaves."
	if going != nil && going.Title != "" && !c.resume {
		hints = "Going on with “" + oneLine(going.Title, 60) + "”. /new starts afresh, /resume picks another.\n" + hints
	}
	paint(c.stderr, styled(dim, strings.Join(wrap(hints, widthOf(c.stderr)), "\n"))+"\n")
	return nil
}

// converse runs a turn for each message. A person carries on after a failed one; a
// pipe ends there, as its later lines may depend on it.
func (c *terminalChat) converse(ctx context.Context, client *rpc.Client) error {
	open, release := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGHUP)
	defer release()
	for open.Err() == nil {
		c.warmUp.atPrompt.Store(true)
		c.news.setAtPrompt(open, true)
		message, err := c.console.message(open)
		c.news.setAtPrompt(open, false)
		c.warmUp.atPrompt.Store(false)
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, errInterrupted), open.Err() != nil, message == "/exit", message == "/quit":
			return nil
		case err != nil:
			return err
		case message == "":
			continue
		}
		switch err := c.send(ctx, client, message); {
		case !c.console.interactive():
			if err != nil {
				return err
			}
		case errors.Is(err, turn.ErrStopped):
			fmt.Fprint(c.console, "Stopped.\n\n")
		case err != nil:
			fmt.Fprintf(c.console, "chela: %v\n\n", err)
		default:
			fmt.Fprintln(c.console)
		}
		if c.console.interactive() && open.Err() == nil {
			c.showFooter(open, client)
		}
	}
	return nil
}

func (c *terminalChat) send(ctx context.Context, client *rpc.Client, message string) error {
	if c.console.interactive() {
		if was, err := c.ownCommand(ctx, client, message); was {
			return err
		}
	}
	params, err := c.withFiles(message)
	if err != nil {
		return err
	}
	brought, err := c.ask(ctx, client, params, c.warmUp.waitingFor)
	c.keep(brought)
	if message == "/help" && c.console.interactive() {
		paint(c.stderr, "\n"+rendered(c.stderr, ownHelp))
	}
	if err != nil || c.unsaved == nil || isCommand(params.Message) {
		return err
	}
	s := c.unsaved
	c.unsaved = nil
	return s.SaveModel(c.params.Model)
}
