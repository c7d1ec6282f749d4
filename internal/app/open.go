package app

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/chela-agent/chela/internal/config"
	"github.com/chela-agent/chela/internal/data/home"
	"github.com/chela-agent/chela/internal/data/logfile"
	"github.com/chela-agent/chela/internal/data/mirror"
	"github.com/chela-agent/chela/internal/engine/bus/kafka"
	"github.com/chela-agent/chela/internal/engine/bus/rabbitmq"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/gateway"
	"github.com/chela-agent/chela/internal/gateway/socket"
	"github.com/chela-agent/chela/internal/ops/activity"
	"github.com/chela-agent/chela/internal/ops/footprint"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/tools/shell"
)

// open opens what lasts as long as the process, in the order of dependence.
func (a *App) open() error {
	a.openLog()
	a.closeWith(a.lock.Release)
	for _, step := range []func() error{a.runStartHooks, a.openStore, a.openJobs, a.openBroker, a.openPort} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// openLog writes to [Options.Log] and, in a gateway, to the log file.
func (a *App) openLog() {
	c, fileHome := a.options.Config, ""
	if a.options.Serve {
		fileHome = c.Home
	}
	a.secrets.Add(c.Secrets...)
	a.log = logfile.Open(c.Logging, a.options.Log, fileHome, a.secrets)
	a.closeWith(a.log.Close)
}

func (a *App) runStartHooks() error {
	a.onClose(func(ctx context.Context) {
		for _, f := range a.options.Extras.OnStop {
			f(context.WithoutCancel(ctx))
		}
	})
	for _, f := range a.options.Extras.OnStart {
		if err := f(context.Background()); err != nil {
			return err
		}
	}
	return nil
}

// openStore opens the database, and all that watches it.
func (a *App) openStore() (err error) {
	c := a.options.Config
	if a.db, err = c.Checkpointer.Open(c.Home); err != nil {
		return err
	}
	a.closeWith(a.db.Close)
	if c.Checkpointer.OnPostgres() && !a.options.Alone {
		if err := a.joinNodes(); err != nil {
			return err
		}
	}
	if a.options.Rest != nil {
		stop := footprint.RestWhenQuiet(a.db, a.options.Rest)
		a.onClose(func(context.Context) { stop() })
	}
	a.activity = activity.Watch(a.db)
	activity.Sweep(a.db)
	a.mirror = mirror.Start(a.db, a.log.Logger, c.Home, func(agent string) string {
		return config.ByAgent(a.current.Load().config, func(a config.Agent) string { return a.Workspace })[agent]
	})
	a.onClose(a.mirror.Close)
	return nil
}

func (a *App) joinNodes() error {
	host, _ := os.Hostname() // The name is only for people to read.
	name := cmp.Or(a.options.Config.Checkpointer.Node, host)
	if !a.options.Serve {
		name += " (a command)"
	}
	return a.db.Join(name, a.options.Serve, a.log.Logger)
}

// openJobs keeps the commands that go on in the background.
func (a *App) openJobs() error {
	a.jobs = &shell.Jobs{DB: a.db, Log: a.log.Logger, Redact: a.secrets.Redact, Brief: !a.options.Serve}
	a.onClose(func(context.Context) { a.jobs.Close() })
	if a.options.Serve {
		return a.db.ReportLostBackground()
	}
	return nil
}

// openBroker leaves a process that is no gateway the direct way to the inbox.
func (a *App) openBroker() error {
	switch c := a.options.Config.Bus; {
	case !a.options.Serve:
	case a.options.Extras.Bus != nil:
		a.broker = a.options.Extras.Bus
	case c.Backend == "rabbitmq":
		broker := &rabbitmq.Broker{URL: string(c.RabbitMQ.URL), Queue: c.RabbitMQ.Queue}
		a.broker = broker
		a.closeWith(broker.Close)
	case c.Backend == "kafka":
		return a.openKafka()
	}
	return nil
}

func (a *App) openKafka() (err error) {
	c := a.options.Config.Bus.Kafka
	o := kafka.Options{Brokers: c.Brokers, Topic: c.Topic, Group: c.GroupID, Mechanism: c.Mechanism, User: c.Username, Password: string(c.Password)}
	if c.CAFile != "" {
		c.TLS, c.CAFile = true, a.options.Config.Path(c.CAFile)
	}
	if c.TLS {
		if o.TLS, err = kafka.TLS(c.CAFile); err != nil {
			return fmt.Errorf("bus.kafka.caFile: %w", err)
		}
	}
	broker, err := kafka.New(o)
	if err != nil {
		return fmt.Errorf("bus.kafka: %w", err)
	}
	a.broker = broker
	a.closeWith(broker.Close)
	return nil
}

// openPort takes the port, and makes what serves it and what runs the turns.
func (a *App) openPort() (err error) {
	a.http = &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: a.options.Network.DialContext, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: 64, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 20 * time.Second,
		// Each waiting turn holds both buffers, and bodies do not pass through them.
		ReadBufferSize: 1 << 10, WriteBufferSize: 1 << 10,
	}}
	a.onClose(func(context.Context) { a.http.CloseIdleConnections() })
	if a.port, err = gateway.Listen(a.options.Network, a.options.Config.Gateway, a.options.Config.Host, a.options.Serve); err != nil {
		return err
	}
	a.closeWith(a.port.StopAccepting)
	a.client = &rpc.Client{URL: a.port.LocalURL, Token: home.NewToken(), HTTP: a.http}
	a.hub = socket.NewHub(a.db, func() *gateway.Server { return a.current.Load().server })
	a.dispatcher = dispatch.New(a.db, a.log.Logger)
	if a.db.Shared() {
		a.dispatcher.Share(a.options.Serve)
	}
	a.listeners = a.db.Subscribe()
	return nil
}

type hostNetwork struct{ net.Dialer }

func (*hostNetwork) Listen(network, address string) (net.Listener, error) {
	return net.Listen(network, address)
}
