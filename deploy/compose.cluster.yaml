# Three nodes on Postgres and RabbitMQ. In .env beside this file, set POSTGRES_PASSWORD,
# RABBITMQ_PASSWORD and GATEWAY_TOKEN to letters and digits, and your model's key.
# Files are kept in Postgres, so the nodes share no volume and run no commands.
x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  env_file: .env
  environment:
    CHELA__CHECKPOINTER__BACKEND: postgres
    CHELA__CHECKPOINTER__POSTGRES__DSN: postgres://chela:${POSTGRES_PASSWORD:?}@postgres/chela
    CHELA__BUS__BACKEND: rabbitmq
    CHELA__BUS__RABBITMQ__URL: amqp://chela:${RABBITMQ_PASSWORD:?}@rabbitmq/
    CHELA__GATEWAY__AUTH__TOKEN: ${GATEWAY_TOKEN:?}
    # The port is published on loopback only, and its connections arrive from Docker's own network.
    CHELA__GATEWAY__TRUSTEDPROXIES: 172.16.0.0/12,192.168.0.0/16
    CHELA__AGENTS__BACKEND__BACKEND: store
  depends_on:
    postgres: { condition: service_healthy }
    rabbitmq: { condition: service_healthy }
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]

services:
  a: { <<: *node, hostname: a, ports: ["127.0.0.1:18789:18789"] }
  b: { <<: *node, hostname: b, ports: ["127.0.0.1:18799:18789"] }
  c: { <<: *node, hostname: c, ports: ["127.0.0.1:18809:18789"] }
  postgres:
    image: pgvector/pgvector:pg18
    environment:
      POSTGRES_USER: chela
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck: { test: [CMD, pg_isready, --host, 127.0.0.1, --username, chela], interval: 5s, retries: 20 }
    restart: unless-stopped
  rabbitmq:
    image: rabbitmq:4
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: chela
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:?}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck: { test: [CMD, rabbitmq-diagnostics, --quiet, check_port_connectivity], interval: 10s, retries: 20 }
    restart: unless-stopped

volumes:
  postgres:
  rabbitmq:
