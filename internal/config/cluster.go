package config

import "errors"

// Checkpointer says which database holds the truth.
type Checkpointer struct {
	Backend  string `json:"backend" enum:"sqlite,postgres"`
	Postgres struct {
		DSN Secret `json:"dsn"`
	} `json:"postgres"`
	// Node names this process among those that share Postgres. Empty means the host's name.
	Node string `json:"node"`
}

func (c *Checkpointer) defaults() { c.Backend = "sqlite" }

// OnPostgres reports whether the database is Postgres.
func (c *Checkpointer) OnPostgres() bool { return c.Backend == "postgres" }

func (c *Checkpointer) check() error {
	if c.OnPostgres() && c.Postgres.DSN == "" {
		return errors.New(`the backend "postgres" needs postgres.dsn, such as "postgres://chela:${PASSWORD}@db/chela"`)
	}
	return nil
}

// Bus says what carries messages to the inbox.
type Bus struct {
	Backend  string `json:"backend" enum:"memory,rabbitmq,kafka"`
	RabbitMQ struct {
		URL   Secret `json:"url"`
		Queue string `json:"queue"`
	} `json:"rabbitmq"`
	Kafka struct {
		Brokers []string `json:"brokers"`
		Topic   string   `json:"topic"`
		GroupID string   `json:"groupId"`
		TLS     bool     `json:"tls"`
		// CAFile is trusted in place of the system's authorities, and turns TLS on.
		CAFile    string `json:"caFile"`
		Mechanism string `json:"mechanism" enum:"plain,scram-sha-256,scram-sha-512"`
		Username  string `json:"username"`
		Password  Secret `json:"password"`
	} `json:"kafka"`
}

func (b *Bus) defaults() {
	b.Backend, b.RabbitMQ.Queue, b.Kafka.Topic, b.Kafka.GroupID, b.Kafka.Mechanism = "memory", "chela.inbound", "chela.inbound", "chela", "plain"
}

func (b *Bus) check() error {
	if b.Backend == "rabbitmq" && b.RabbitMQ.URL == "" {
		return errors.New(`the backend "rabbitmq" needs rabbitmq.url, such as "amqps://chela:${PASSWORD}@broker/"`)
	} else if b.Backend == "kafka" && len(b.Kafka.Brokers) == 0 {
		return errors.New(`the backend "kafka" needs kafka.brokers, such as ["broker:9092"]`)
	}
	return nil
}
