# The whole system on one machine. See docs/containers.md.
name: lakedock

x-container: &container
  image: lakedock:0.1.0
  pull_policy: never # The image is built here. One of this name in a registry is not ours.
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # This driver rotates the logs.

x-probe: &probe
  interval: 60s
  timeout: 30s
  retries: 3
  start_period: 7m
  start_interval: 5s

x-store-keys: &store-keys
  AWS_ACCESS_KEY_ID: lakedock
  AWS_SECRET_ACCESS_KEY: ${STORE_PASSWORD:?run docker/make-secrets}

x-lakedock: &lakedock
  <<: *container
  env_file:
    - {path: settings.env, required: false}
  environment:
    <<: *store-keys
    AWS_REGION: us-east-1
    AWS_EC2_METADATA_DISABLED: "true"
    LAKEDOCK_BIND_ADDRESS: 0.0.0.0
    LAKEDOCK_WEB_PORT: "8000"
    LAKEDOCK_SFTP_PORT: "2222"
    LAKEDOCK_SFTP_PUBLIC_PORT: "${SFTP_PORT:-2222}"
    LAKEDOCK_AIRFLOW_PORT: "8080"
    LAKEDOCK_TRINO_PORT: "8081"
    LAKEDOCK_TRINO_RULES_PORT: "8082"
    LAKEDOCK_SPARK_PORT: "15002"
    LAKEDOCK_SITE_URL: ${SITE_URL:-http://127.0.0.1:8000}
    LAKEDOCK_DATABASE_URL: postgresql+psycopg://registry:${REGISTRY_DATABASE_PASSWORD:?run docker/make-secrets}@postgres:5432/registry
    LAKEDOCK_CATALOG_URL: postgresql+psycopg://catalog:${CATALOG_DATABASE_PASSWORD:?run docker/make-secrets}@postgres:5432/catalog
    LAKEDOCK_AIRFLOW_DATABASE_URL: postgresql+psycopg2://airflow:${AIRFLOW_DATABASE_PASSWORD:?run docker/make-secrets}@postgres:5432/airflow
    LAKEDOCK_S3_ENDPOINT: http://store:8333
    LAKEDOCK_RAW_URL: s3://raw
    LAKEDOCK_WAREHOUSE_URL: s3://warehouse
    LAKEDOCK_TASK_LOG_URL: s3://task-logs
    LAKEDOCK_SPARK_URL: sc://spark:15002/;token=${SPARK_TOKEN:?run docker/make-secrets};use_ssl=false
    LAKEDOCK_TRINO_URL: http://trino:8081
    LAKEDOCK_TRINO_SECRET: ${TRINO_SECRET:?run docker/make-secrets}
    LAKEDOCK_TRINO_RULES_URL: http://trino-rules:8082/${TRINO_RULES_SECRET:?run docker/make-secrets}
    LAKEDOCK_AIRFLOW_URL: http://airflow-api:8080
    LAKEDOCK_AIRFLOW_PUBLIC_URL: http://127.0.0.1:${AIRFLOW_PORT:-8080}
    LAKEDOCK_AIRFLOW_USER: admin
    LAKEDOCK_AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD:?run docker/make-secrets}
    LAKEDOCK_AIRFLOW_SECRET: ${AIRFLOW_SECRET:?run docker/make-secrets}
    LAKEDOCK_SECRET_KEY: ${SITE_SECRET:?run docker/make-secrets}
    LAKEDOCK_ENCRYPTION_KEY: ${ENCRYPTION_KEY:?run docker/make-secrets}
    LAKELOGIC_PII_KEY: ${PII_KEY:?run docker/make-secrets}
    LAKELOGIC_PII_SALT: ${PII_SALT:?run docker/make-secrets}

services:
  postgres:
    <<: *container
    build: {context: .., dockerfile: docker/Dockerfile} # The image of every service.
    command: python /opt/lakedock/docker/postgres.py
    environment:
      LAKEDOCK_BIND_ADDRESS: 0.0.0.0
      LAKEDOCK_POSTGRES_PORT: "5432"
      REGISTRY_DATABASE_PASSWORD: ${REGISTRY_DATABASE_PASSWORD:?run docker/make-secrets}
      CATALOG_DATABASE_PASSWORD: ${CATALOG_DATABASE_PASSWORD:?run docker/make-secrets}
      AIRFLOW_DATABASE_PASSWORD: ${AIRFLOW_DATABASE_PASSWORD:?run docker/make-secrets}
    volumes: ["postgres:/var/lib/lakedock"]
    shm_size: 256mb
    stop_signal: SIGINT
    stop_grace_period: 60s
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py postgres}

  # SeaweedFS. Only its S3 gateway listens outside the container.
  store:
    <<: *container
    command: >-
      weed server -dir=/var/lib/lakedock -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false
      -master.port=9333 -volume.port=9334 -filer.port=9335
      -volume.max=4000 -master.volumeSizeLimitMB=256
      -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment:
      <<: *store-keys
      WEED_JWT_SIGNING_KEY: &signing-key ${STORE_SIGNING_KEY:?run docker/make-secrets}
      WEED_JWT_SIGNING_READ_KEY: *signing-key
      WEED_JWT_FILER_SIGNING_KEY: *signing-key
      WEED_JWT_FILER_SIGNING_READ_KEY: *signing-key
    volumes: ["store:/var/lib/lakedock"]
    stop_grace_period: 60s
    healthcheck:
      <<: *probe
      test: python -c "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8333/healthz')"

  # These three run at every start, and then exit.
  buckets:
    <<: *lakedock
    restart: "no"
    command: python /opt/lakedock/docker/buckets.py
    depends_on:
      store: {condition: service_healthy}

  prepare:
    <<: *lakedock
    restart: "no"
    command: python -m lakedock_cli.stack.launch prepare
    volumes: ["sign-ins:/var/lib/lakedock"]
    depends_on:
      postgres: {condition: service_healthy}
      buckets: {condition: service_completed_successfully}

  airflow-migrate:
    <<: *lakedock
    restart: "no"
    command: python -m lakedock_cli.stack.launch airflow-migrate
    depends_on:
      postgres: {condition: service_healthy}

  spark:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch spark
    depends_on: &prepared
      prepare: {condition: service_completed_successfully}
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py spark}

  trino-rules:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch trino-rules
    depends_on: *prepared
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py trino-rules}

  trino:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch trino
    depends_on:
      trino-rules: {condition: service_healthy}
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py trino}

  airflow-api:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch airflow-api
    ports: ["127.0.0.1:${AIRFLOW_PORT:-8080}:8080"]
    depends_on: &migrated
      <<: *prepared
      airflow-migrate: {condition: service_completed_successfully}
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py airflow-api}

  dag-processor:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch dag-processor
    depends_on: *migrated
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py dag-processor}

  scheduler:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch scheduler
    depends_on: *migrated
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py scheduler}

  dispatcher:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch dispatcher
    depends_on: *prepared
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py dispatcher}

  alerts:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch alerts
    depends_on: *prepared
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py alerts}

  sftp:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch sftp
    ports: ["${SFTP_BIND_ADDRESS:-127.0.0.1}:${SFTP_PORT:-2222}:2222"]
    depends_on: *prepared
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py sftp}

  web:
    <<: *lakedock
    command: python -m lakedock_cli.stack.launch web
    ports: ["127.0.0.1:${SITE_PORT:-8000}:8000"]
    depends_on: *prepared
    healthcheck: {<<: *probe, test: python /opt/lakedock/docker/probe.py web}

volumes:
  postgres:
  store:
  sign-ins:
