# The sample on one machine: docker compose -f docker/compose.yaml up --build
name: mt-router

x-router: &router
  image: mt-router:0.1.0
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment: &environment
    MT_ROUTER_CONFIG: /etc/mt-router/stand-in.toml  # Its engines only write capitals.
    MT_ROUTER_HTTP__PORT: 9464
    MT_ROUTER_KAFKA__BOOTSTRAP_SERVERS: kafka:19092
    MT_ROUTER_BUNDLE: /var/lib/mt-router/bundle
  volumes:
    - ../profiles:/etc/mt-router:ro
    - bundles:/var/lib/mt-router

services:
  kafka:
    image: apache/kafka:4.1.2
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: HOST://:9092,CONTROLLER://:9093,INSIDE://:19092
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTROLLER:PLAINTEXT,INSIDE:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list
      interval: 10s
      timeout: 20s
      retries: 12

  bundle:
    <<: *router
    build: {context: .., dockerfile: docker/Dockerfile}
    command: [build]

  topics:
    <<: *router
    command: [topics]
    depends_on:
      kafka: {condition: service_healthy}
      bundle: {condition: service_completed_successfully}

  worker: &running
    <<: *router
    restart: unless-stopped
    stop_grace_period: 60s
    depends_on:
      topics: {condition: service_completed_successfully}

  engines:
    <<: *running
    command: [run-engines]

  api:
    <<: *running
    command: [api, --host, 0.0.0.0]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      <<: *environment
      MT_ROUTER_API__KEYS__TRIAL__API_KEY_ENV: TRIAL_KEY
      TRIAL_KEY: ${TRIAL_KEY:-trial}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../helm/mt-router/files/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
    volumes:
      - ./grafana/datasources.yml:/etc/grafana/provisioning/datasources/datasources.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/dashboards.yml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/mt-router.json:ro

volumes:
  bundles:
