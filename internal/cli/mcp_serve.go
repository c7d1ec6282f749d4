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

// linger is how long the home folder stays open after a request, when no gateway runs.
// It is well within the handover that a starting gateway allows.
const linger = 10 * time.Second

func (e *env) mcpServeCommand() *cobra.Command {
	var o mcpserver.Options
	cmd := &cobra.Command{
		Use: "serve", Short: "Be an MCP server on standard input and output", Args: cobra.NoArgs,
		Long: "Be an MCP server on standard input and output. The client acts as the owner, or in the role of the token in CHELA_MCP_TOKEN.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			visits := &visits{env: e, token: os.Getenv("CHELA_MCP_TOKEN")}
			defer visits.leave()
			if err := mcpserver.Serve(ctx, os.Stdin, os.Stdout, visits.connect, o); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&o.Agent, "agent", "", "the agent's id")
	cmd.Flags().StringVar(&o.Session, "session", "", "a session for all tool calls to share (default: one each)")
	return cmd
}

// visits looks for the gateway at each request, since a client stays for days while
// gateways come and go. Without one it opens the home folder, for as long as it is busy.
type visits struct {
	*env
	token string

	mu sync.Mutex
	// own is the client of the folder that this process holds, and release lets go of it.
	own     *rpc.Client
	release func()
	users   int
	idle    *time.Timer
}

func (v *visits) connect(ctx context.Context) (client *rpc.Client, done func(), err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	client = v.own
	if client == nil {
		opened := false
		client, done, err = v.connectWith(ctx, func(*app.Options) error { opened = true; return nil })
		if err != nil {
			return nil, nil, err
		} else if opened {
			v.own, v.release, v.idle = client, done, time.AfterFunc(linger, v.leave)
		}
	}
	if v.own != nil {
		v.users, done = v.users+1, v.finish
	}
	if v.token != "" {
		client = &rpc.Client{URL: client.URL, HTTP: client.HTTP, Token: v.token}
	}
	return client, done, nil
}

func (v *visits) finish() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.users--
	v.idle.Reset(linger)
}

func (v *visits) leave() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.own != nil && v.users == 0 {
		v.release()
		v.own = nil
	}
}
