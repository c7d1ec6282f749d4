package bus_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/engine/bus"
	"github.com/chela-agent/chela/internal/engine/bus/kafka"
	"github.com/chela-agent/chela/internal/engine/bus/rabbitmq"
	"github.com/chela-agent/chela/internal/testkit/services"
	"github.com/chela-agent/chela/internal/turn"
)

const waitLimit = 2 * time.Minute

// An inbox takes each source once, and fails the first time that it is offered "flaky".
type inbox struct {
	mu     sync.Mutex
	taken  map[turn.SessionKey][]string
	failed bool
}

func (in *inbox) accept(req *turn.Request) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if req.Source == "flaky" && !in.failed {
		in.failed = true
		return errors.New("the disk is full")
	}
	if !slices.Contains(in.taken[req.Session], req.Source) {
		in.taken[req.Session] = append(in.taken[req.Session], req.Source)
	}
	return nil
}

// keepsOrder is what every bus must do. A publisher whose message is refused sends it again.
func keepsOrder(t *testing.T, b bus.Bus, in *inbox, midway func()) {
	want := map[turn.SessionKey][]string{}
	for i := range 200 {
		req := &turn.Request{Source: fmt.Sprint(i), Authority: turn.Authority{Session: turn.SessionKey(fmt.Sprint("agent:main:", i%7))}}
		switch i {
		case 50:
			req.Source, req.Text = "flaky", strings.Repeat("x", turn.MaxTextBytes)
		case 100:
			midway()
		}
		for deadline := time.Now().Add(waitLimit); ; {
			err := b.Publish(t.Context(), req)
			if err == nil {
				break
			}
			require.True(t, time.Now().Before(deadline), err)
		}
		want[req.Session] = append(want[req.Session], req.Source)
	}
	require.Eventually(t, func() bool {
		in.mu.Lock()
		defer in.mu.Unlock()
		return !slices.ContainsFunc([]int{0, 1, 2, 3, 4, 5, 6}, func(i int) bool {
			key := turn.SessionKey(fmt.Sprint("agent:main:", i))
			return len(in.taken[key]) < len(want[key])
		})
	}, waitLimit, 20*time.Millisecond)
	require.Equal(t, want, in.taken)
}

func TestTheLocalBus(t *testing.T) {
	in := &inbox{taken: map[turn.SessionKey][]string{}}
	keepsOrder(t, bus.Local{Accept: in.accept}, in, func() {})
}

// brokerSuite has two consumers. buried returns the first envelope that was set aside.
func brokerSuite(t *testing.T, server *services.Server, broker, impostor bus.Broker, buried func(context.Context) []byte) {
	in := &inbox{taken: map[turn.SessionKey][]string{}}
	remote := bus.Remote{Broker: broker, Log: slog.New(slog.NewTextHandler(t.Output(), nil)), Check: func(*turn.Request) error { return nil }, Accept: in.accept}
	ctx, cancel := context.WithTimeout(t.Context(), 2*waitLimit)
	var consumers sync.WaitGroup
	defer consumers.Wait()
	defer cancel()
	require.Eventually(t, func() bool { return broker.Publish(ctx, "k", []byte(`{"txt":"misspelt"}`)) == nil }, waitLimit, 100*time.Millisecond)
	require.Error(t, impostor.Publish(ctx, "k", []byte("{}")))
	for range 2 {
		consumers.Go(func() { remote.Run(ctx) })
	}
	keepsOrder(t, remote, in, func() {
		server.Crash()
		server.Up()
	})
	require.JSONEq(t, `{"txt":"misspelt"}`, string(buried(ctx)))
}

func TestRabbitMQ(t *testing.T) {
	server := services.Start(t, "rabbitmq")
	broker := &rabbitmq.Broker{URL: server.RabbitMQURL(), Queue: "in"}
	defer func() { require.NoError(t, broker.Close()) }()
	brokerSuite(t, server, broker, &rabbitmq.Broker{URL: strings.Replace(broker.URL, "chela-secret", "wrong", 1), Queue: "in"}, func(context.Context) []byte {
		conn, err := amqp.Dial(broker.URL)
		require.NoError(t, err)
		defer func() { require.NoError(t, conn.Close()) }()
		channel, err := conn.Channel()
		require.NoError(t, err)
		dead, _, err := channel.Get("in.dead", true)
		require.NoError(t, err)
		require.Contains(t, dead.Headers["reason"], "txt")
		return dead.Body
	})
}

func TestKafka(t *testing.T) {
	server := services.Start(t, "kafka")
	pem, err := os.ReadFile(server.Dir + "/server.crt")
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	open := func(topic, password string) *kafka.Broker {
		b, err := kafka.New(kafka.Options{
			Brokers: []string{fmt.Sprint("127.0.0.1:", server.Port)}, Topic: topic, Group: topic, TLS: &tls.Config{RootCAs: roots}, User: "chela", Password: password,
		})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, b.Close()) })
		return b
	}
	brokerSuite(t, server, open("in", "chela-secret"), open("in", "wrong"), func(ctx context.Context) (first []byte) {
		enough := errors.New("enough")
		require.ErrorIs(t, open("in.dead", "chela-secret").Consume(ctx, func(envelope []byte) error {
			first = envelope
			return enough
		}), enough)
		return first
	})
}
