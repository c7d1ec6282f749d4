package bus

import (
	"errors"

	"github.com/chela-agent/chela/internal/base/setting"
)

// Config says what carries messages to the inbox.
type Config struct {
	Backend  string `json:"backend" enum:"memory,rabbitmq,kafka"`
	RabbitMQ struct {
		URL   setting.Secret `json:"url"`
		Queue string         `json:"queue"`
	} `json:"rabbitmq"`
	Kafka struct {
		Brokers []string `json:"brokers"`
		Topic   string   `json:"topic"`
		GroupID string   `json:"groupId"`
		TLS     bool     `json:"tls"`
		// CAFile is trusted in place of the system's authorities, and turns TLS on.
		CAFile    string         `json:"caFile"`
		Mechanism string         `json:"mechanism" enum:"plain,scram-sha-256,scram-sha-512"`
		Username  string         `json:"username"`
		Password  setting.Secret `json:"password"`
	} `json:"kafka"`
}

// SetDefaults implements [setting.Defaulter].
func (b *Config) SetDefaults() {
	b.Backend, b.RabbitMQ.Queue, b.Kafka.Topic, b.Kafka.GroupID, b.Kafka.Mechanism = "memory", "chela.inbound", "chela.inbound", "chela", "plain"
}

// Validate implements [setting.Validator].
func (b *Config) Validate() error {
	if b.Backend == "rabbitmq" && b.RabbitMQ.URL == "" {
		return errors.New(`the backend "rabbitmq" needs rabbitmq.url, such as "amqps://chela:${PASSWORD}@broker/"`)
	} else if b.Backend == "kafka" && len(b.Kafka.Brokers) == 0 {
		return errors.New(`the backend "kafka" needs kafka.brokers, such as ["broker:9092"]`)
	}
	return nil
}
