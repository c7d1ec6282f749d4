package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/chela-agent/chela/internal/app"
	"github.com/chela-agent/chela/internal/gateway/mcpserver"
	"github.com/chela-agent/chela/internal/rpc"
)

// idleTimeout is how long the home folder stays open after a request, when no gateway runs.
// It is well within the handoverTimeout that a starting gateway allows.
const idleTimeout = 10 * time.Second

func (e *env) mcpServeCommand() *cobra.Command {
	var o mcpserver.Options
	cmd := &cobra.Command{
		Use: "serve", Short: "Be an MCP server on standard input and output", Args: cobra.NoArgs,
		Long: "Be an MCP server on standard input and output. The client acts as the owner, or in the role of the token in CHELA_MCP_TOKEN.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			connector := &connector{env: e, token: os.Getenv("CHELA_MCP_TOKEN")}
			defer connector.closeIfIdle()
			if err := mcpserver.Serve(ctx, os.Stdin, os.Stdout, connector.connect, o); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Agent, "agent", "", "the agent's id")
	cmd.Flags().StringVar(&o.Session, "session", "", "a session for all tool calls to share (default: one each)")
	return cmd
}

// connector looks for the gateway at each request, since a client stays for days while
// gateways come and go. Without one it opens the home folder, for as long as it is busy.
type connector struct {
	*env
	token string

	mu sync.Mutex
	// own is the client of the folder that this process holds, and release lets go of it.
	own     *rpc.Client
	release func()
	users   int
	idle    *time.Timer
}

func (c *connector) connect(ctx context.Context) (client *rpc.Client, done func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	client = c.own
	if client == nil {
		opened := false
		client, done, err = c.connectWith(ctx, func(*app.Options) error { opened = true; return nil })
		if err != nil {
			return nil, nil, err
		} else if opened {
			c.own, c.release, c.idle = client, done, time.AfterFunc(idleTimeout, c.closeIfIdle)
		}
	}
	if c.own != nil {
		c.users, done = c.users+1, c.finish
	}
	if c.token != "" {
		client = &rpc.Client{URL: client.URL, HTTP: client.HTTP, Token: c.token}
	}
	return client, done, nil
}

func (c *connector) finish() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users--
	c.idle.Reset(idleTimeout)
}

func (c *connector) closeIfIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.own != nil && c.users == 0 {
		c.release()
		c.own = nil
	}
}
