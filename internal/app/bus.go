package app

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/bus/kafka"
	"github.com/chela-agent/chela/internal/engine/bus/rabbitmq"
	"github.com/chela-agent/chela/internal/engine/dispatch"
	"github.com/chela-agent/chela/internal/store"
)

// openBroker leaves a process that is no gateway the direct way to the inbox.
func (a *App) openBroker() error {
	switch c := a.Config.Bus; {
	case !a.Serve:
	case a.Extras.Bus != nil:
		a.broker = a.Extras.Bus
	case c.Backend == "rabbitmq":
		broker := &rabbitmq.Broker{URL: string(c.RabbitMQ.URL), Queue: c.RabbitMQ.Queue}
		a.broker = broker
		a.closeWith(broker.Close)
	case c.Backend == "kafka":
		return a.openKafka()
	}
	return nil
}

func (a *App) openKafka() error {
	c := a.Config.Bus.Kafka
	o := kafka.Options{Brokers: c.Brokers, Topic: c.Topic, Group: c.GroupID, Mechanism: c.Mechanism, User: c.Username, Password: string(c.Password)}
	if c.TLS || c.CAFile != "" {
		o.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if c.CAFile != "" {
		o.TLS.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(a.Config.Path(c.CAFile)); err != nil {
			return fmt.Errorf("bus.kafka.caFile: %w", err)
		} else if !o.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("bus.kafka.caFile: %s has no certificate in PEM", c.CAFile)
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

// bus returns the way to the inbox.
func (a *App) bus() bus.Bus {
	if a.broker == nil {
		return bus.Local{Accept: a.dispatcher.Accept}
	}
	remote := bus.Remote{Broker: a.broker, Log: a.log, Accept: a.acceptRemote}
	store.Stopping.Add(a.db, dispatch.NoteStop)
	a.clocks = append(a.clocks, remote.Run)
	return remote
}
