package feature

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/chela-agent/chela/internal/base/secret"
	"github.com/chela-agent/chela/internal/base/setting"
	"github.com/chela-agent/chela/internal/store"
)

// An Env is what every feature may use.
type Env struct {
	setting.Host
	DB      *store.DB
	Log     *slog.Logger
	Secrets *secret.Redactor
	Network Network
	HTTP    *http.Client
	// Zone is the household's time zone, and ZoneGuessed says that it is only the host's. A person
	// may have another: see [Env.ZoneOf].
	Zone        *time.Location
	ZoneGuessed bool
	// Serving is false in a process that only answers the command that started it.
	Serving bool
	// Port is the gateway's.
	Port int
	// Agents has the default one first.
	Agents []Agent
	// MaxResultBytes is how much of a tool's result the model sees at a time.
	MaxResultBytes int
	// Cache holds what outlasts a reload. See [Reuse].
	Cache *Cache
}

// An Agent has its own workspace, model and history.
type Agent struct{ ID, Name, Workspace string }

// Agent returns an agent by its id, and reports whether the config has it.
func (e *Env) Agent(id string) (Agent, bool) {
	if i := slices.IndexFunc(e.Agents, func(a Agent) bool { return a.ID == id }); i >= 0 {
		return e.Agents[i], true
	}
	return Agent{}, false
}

// AgentIDs lists the agents' ids, the default one first.
func (e *Env) AgentIDs() (ids []string) {
	for _, agent := range e.Agents {
		ids = append(ids, agent.ID)
	}
	return ids
}

// A Network makes and takes connections.
type Network interface {
	Listen(network, address string) (net.Listener, error)
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// ServeBeside serves on a port beside the gateway's, until stop is called.
func (e *Env) ServeBeside(host string, port int, handler http.Handler) (stop func(), err error) {
	listener, err := e.Network.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(e.Log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	return func() {
		_ = server.Close()
		<-served
	}, nil
}
