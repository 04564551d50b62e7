# With no settings this runs the demo. See .env.example to watch real posts.

x-service: &service
  restart: unless-stopped
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

x-settings: &settings
  TICKERTONE_KAFKA: kafka:9092
  TICKERTONE_STORE: redis://redis:6379/0
  TICKERTONE_HEALTH_FILE: /tmp/alive
  # Everything in .env is passed on. These can also come from the shell.
  TICKERTONE_SCORER:
  TICKERTONE_PRESET:
  TICKERTONE_WATCH:
  TICKERTONE_SOURCES:
  TICKERTONE_X_BEARER_TOKEN:
  TICKERTONE_PASSWORD:

x-tickertone: &tickertone
  <<: *service
  image: tickertone:local
  pull_policy: never
  env_file: [{ path: .env, required: false }]
  environment: *settings
  stop_grace_period: 30s
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  # Each turn of a service's loop touches this file.
  healthcheck:
    test: ["CMD-SHELL", "find /tmp/alive -mmin -1 | grep -q ."]
    interval: 5s
    start_period: 2m

services:
  kafka:
    <<: *service
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: CONTROLLER://:9093,INTERNAL://:9092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 4
      KAFKA_OFFSETS_RETENTION_MINUTES: 525600
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 168
      KAFKA_LOG_RETENTION_BYTES: 1073741824
      # With one broker, only the disk stands between an acknowledged post and a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_HEAP_OPTS: -Xms256m -Xmx512m
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: ["CMD", "bash", "-c", "</dev/tcp/kafka/9092"]
      interval: 5s
      start_period: 2m

  redis:
    <<: *service
    image: redis:7.2.11-bookworm
    # Protected mode would refuse our own services. No port is published.
    command: redis-server --appendonly yes --maxmemory-policy noeviction --protected-mode no
    volumes: ["redis:/data"]
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 1m

  # Builds the image that our four services share. Each `up` takes in changes to tickertone.toml.
  ingest:
    <<: *tickertone
    build: .
    pull_policy: build
    command: ["ingest", "--demo-if-idle"]

  scorer:
    <<: *tickertone
    command: ["scorer"]

  aggregator:
    <<: *tickertone
    command: ["aggregator"]

  dashboard:
    <<: *tickertone
    command: ["serve"]
    # One setting is both the published address and the one that decides on a password.
    ports: ["${TICKERTONE_HOST:-127.0.0.1}:${TICKERTONE_PORT:-8000}:${TICKERTONE_PORT:-8000}"]
    environment:
      <<: *settings
      TICKERTONE_HOST: ${TICKERTONE_HOST:-127.0.0.1}
      TICKERTONE_PORT: ${TICKERTONE_PORT:-8000}
      TICKERTONE_CONTAINER_BIND: "true"
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:${TICKERTONE_PORT:-8000}/healthz")
      interval: 10s
      start_period: 2m

volumes:
  kafka:
  redis:
