// Package rabbitmq carries envelopes through one durable queue. The broker gives that to
// one consumer at a time, which keeps every conversation in order.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// heartbeat is short, since a paused consumer holds the queue until the broker notices.
	heartbeat = 3 * time.Second
	prefetch  = 64
	// maxQueued is the backlog beyond which the broker refuses publishers.
	maxQueued   = 1_000_000
	confirmTime = 15 * time.Second
)

// A Broker connects when it is first used, and again after a failure.
type Broker struct {
	URL, Queue string

	mu      sync.Mutex
	conn    *amqp.Connection
	channel *amqp.Channel
}

func (b *Broker) dead() string { return b.Queue + ".dead" }

func (b *Broker) connect() (*amqp.Connection, *amqp.Channel, error) {
	if _, err := amqp.ParseURI(b.URL); err != nil { // The error is not passed on, since it may quote the password.
		return nil, nil, errors.New(`bus.rabbitmq.url is malformed; write it as "amqps://user:password@host:5671/"`)
	}
	conn, err := amqp.DialConfig(b.URL, amqp.Config{Heartbeat: heartbeat, Dial: amqp.DefaultDial(5 * time.Second)})
	if err != nil {
		return nil, nil, fmt.Errorf("connect to RabbitMQ: %w", err)
	}
	channel, err := conn.Channel()
	if err == nil {
		_, err = channel.QueueDeclare(b.Queue, true, false, false, false, amqp.Table{
			amqp.SingleActiveConsumerArg: true, amqp.QueueMaxLenArg: maxQueued, amqp.QueueOverflowArg: amqp.QueueOverflowRejectPublish,
		})
	}
	if err == nil {
		_, err = channel.QueueDeclare(b.dead(), true, false, false, false, nil)
	}
	if err == nil {
		err = errors.Join(channel.Confirm(false), channel.Qos(prefetch, 0, false))
	}
	if err != nil {
		hangUp(conn)
		return nil, nil, fmt.Errorf("set up the queue %s: %w", b.Queue, err)
	}
	return conn, channel, nil
}

// hangUp does not wait for a broker that has gone. What was not acknowledged comes again.
func hangUp(conn *amqp.Connection) {
	if conn != nil {
		_ = conn.CloseDeadline(time.Now().Add(time.Second))
	}
}

func (b *Broker) publisher() (_ *amqp.Channel, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.channel == nil || b.channel.IsClosed() {
		hangUp(b.conn)
		b.conn, b.channel, err = b.connect()
	}
	return b.channel, err
}

func (b *Broker) publish(ctx context.Context, queue string, m amqp.Publishing) error {
	channel, err := b.publisher()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, confirmTime, errors.New("RabbitMQ did not confirm the message"))
	defer cancel()
	m.DeliveryMode, m.ContentType = amqp.Persistent, "application/json"
	confirmation, err := channel.PublishWithDeferredConfirmWithContext(ctx, "", queue, false, false, m)
	if err != nil {
		return err
	}
	if taken, err := confirmation.WaitContext(ctx); err != nil {
		return context.Cause(ctx)
	} else if !taken {
		return errors.New("RabbitMQ did not take the message: its queue is full, or the connection broke")
	}
	return nil
}

// Publish implements [bus.Broker].
func (b *Broker) Publish(ctx context.Context, _ string, envelope []byte) error {
	return b.publish(ctx, b.Queue, amqp.Publishing{Body: envelope})
}

// DeadLetter implements [bus.DeadLetterer].
func (b *Broker) DeadLetter(ctx context.Context, envelope []byte, reason string) error {
	return b.publish(ctx, b.dead(), amqp.Publishing{Body: envelope, Headers: amqp.Table{"reason": reason}})
}

// Consume implements [bus.Broker]. It has a connection of its own, which the broker's
// back-pressure on publishers does not block.
func (b *Broker) Consume(ctx context.Context, accept func([]byte) error) error {
	conn, channel, err := b.connect()
	if err != nil {
		return err
	}
	defer hangUp(conn)
	deliveries, err := channel.Consume(b.Queue, "", false, false, false, false, nil)
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-deliveries:
			if !open {
				return errors.New("the connection to RabbitMQ has ended")
			}
			if err = accept(d.Body); err == nil {
				err = d.Ack(false)
			}
		}
	}
	return err
}

// Close ends the connection.
func (b *Broker) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	hangUp(b.conn)
	return nil
}
