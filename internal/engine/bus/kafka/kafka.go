// Package kafka carries envelopes through a topic. A session's key picks the partition,
// which keeps every conversation in order.
package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Options configure a [Broker].
type Options struct {
	Brokers      []string
	Topic, Group string
	// TLS is nil for none.
	TLS *tls.Config
	// Mechanism is "plain", "scram-sha-256" or "scram-sha-512", and counts if there is a User.
	Mechanism, User, Password string
}

// A Broker connects when it is first used, and again after a failure.
type Broker struct {
	Options
	common   []kgo.Opt
	producer *kgo.Client
	prepared atomic.Bool
}

const (
	partitions = 12
	// maxMessageBytes holds the longest request, with its images.
	maxMessageBytes = 24 << 20
	confirmTime     = 15 * time.Second
	// sessionTimeout is the least that brokers allow, since a dead consumer holds its
	// partitions for as long.
	sessionTimeout = 6 * time.Second
)

// New returns a broker.
func New(o Options) (b *Broker, err error) {
	b = &Broker{Options: o, common: []kgo.Opt{kgo.SeedBrokers(o.Brokers...), kgo.ClientID("chela"), kgo.DisableClientMetrics(), kgo.MetadataMinAge(time.Second)}}
	if o.TLS != nil {
		b.common = append(b.common, kgo.DialTLSConfig(o.TLS))
	}
	switch hashed := (scram.Auth{User: o.User, Pass: o.Password}); {
	case o.User == "":
	case o.Mechanism == "scram-sha-256":
		b.common = append(b.common, kgo.SASL(hashed.AsSha256Mechanism()))
	case o.Mechanism == "scram-sha-512":
		b.common = append(b.common, kgo.SASL(hashed.AsSha512Mechanism()))
	default:
		b.common = append(b.common, kgo.SASL(plain.Auth{User: o.User, Pass: o.Password}.AsMechanism()))
	}
	// By default it writes once, in order, and waits for every replica.
	b.producer, err = kgo.NewClient(append(slices.Clip(b.common), kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(maxMessageBytes))...)
	return b, err
}

func (b *Broker) dead() string { return b.Topic + ".dead" }

// prepare makes the topics, unless they exist or are somebody else's to make.
func (b *Broker) prepare(ctx context.Context) error {
	if b.prepared.Load() {
		return nil
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	for name, count := range map[string]int32{b.Topic: partitions, b.dead(): 1} {
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{
			Topic: name, NumPartitions: count, ReplicationFactor: -1,
			Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "max.message.bytes", Value: new(fmt.Sprint(maxMessageBytes))}},
		})
	}
	resp, err := req.RequestWith(ctx, b.producer)
	if err != nil {
		return fmt.Errorf("connect to Kafka: %w", err)
	}
	for _, topic := range resp.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.TopicAlreadyExists) && !errors.Is(err, kerr.TopicAuthorizationFailed) {
			return fmt.Errorf("make the topic %s: %w", topic.Topic, err)
		}
	}
	b.prepared.Store(true)
	return nil
}

func (b *Broker) produce(ctx context.Context, record *kgo.Record) error {
	ctx, cancel := context.WithTimeoutCause(ctx, confirmTime, errors.New("no Kafka broker confirmed the message"))
	defer cancel()
	if err := b.prepare(ctx); err != nil {
		return err
	}
	// A record that is on its way cannot be called back. If it arrives after all, its
	// repeat is ignored.
	confirmed := make(chan error, 1)
	b.producer.Produce(ctx, record, func(_ *kgo.Record, err error) { confirmed <- err })
	select {
	case err := <-confirmed:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Publish implements [bus.Broker].
func (b *Broker) Publish(ctx context.Context, key string, envelope []byte) error {
	return b.produce(ctx, &kgo.Record{Topic: b.Topic, Key: []byte(key), Value: envelope})
}

// DeadLetter implements [bus.DeadLetterer].
func (b *Broker) DeadLetter(ctx context.Context, envelope []byte, reason string) error {
	return b.produce(ctx, &kgo.Record{Topic: b.dead(), Value: envelope, Headers: []kgo.RecordHeader{{Key: "reason", Value: []byte(reason)}}})
}

// Consume implements [bus.Broker]. A partition may move in the middle of a batch: both
// nodes then go through it in order, and the inbox takes each message once.
func (b *Broker) Consume(ctx context.Context, accept func([]byte) error) error {
	if err := b.prepare(ctx); err != nil {
		return err
	}
	client, err := kgo.NewClient(append(slices.Clip(b.common),
		kgo.ConsumerGroup(b.Group), kgo.ConsumeTopics(b.Topic), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.SessionTimeout(sessionTimeout), kgo.HeartbeatInterval(time.Second), kgo.RebalanceTimeout(sessionTimeout), kgo.FetchMaxWait(time.Second),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollRecords(ctx, 64)
		for record := range fetches.RecordsAll() {
			if err := accept(record.Value); err != nil {
				return err
			}
			client.MarkCommitRecords(record)
		}
		// The client joins its group again by itself.
		if _, rejoining := errors.AsType[*kgo.ErrGroupSession](fetches.Err()); fetches.Err() != nil && !rejoining || ctx.Err() != nil {
			return fetches.Err()
		}
	}
}

// Close ends the connections.
func (b *Broker) Close() error {
	b.producer.Close()
	return nil
}

// TLS returns the settings of a secure connection. caFile, if set, is trusted in place of
// the system's authorities.
func TLS(caFile string) (*tls.Config, error) {
	c := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return c, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	c.RootCAs = x509.NewCertPool()
	if !c.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s has no certificate in PEM", caFile)
	}
	return c, nil
}
