# The bot, its workers, Redis and Qdrant. Put your tokens in .env, then: docker compose up --detach --build
name: greenroom

x-greenroom: &greenroom
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 40s # longer than the bot takes to finish its replies
  env_file:
    - path: .env
      required: false
  networks: [outside, stores]
  extra_hosts: ["host.docker.internal:host-gateway"] # for a model server on the host
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    redis: { condition: service_healthy }
    qdrant: { condition: service_healthy }
  logging: &logging
    driver: local # rotates, so that logs cannot fill the disk

# These win over .env, whose paths and addresses are the host's.
x-environment: &environment
  REDIS_URL: redis://redis:6379/0
  QDRANT_URL: http://qdrant:6333
  QDRANT_API_KEY: ""
  GREENROOM_DATA_DIR: /data
  GREENROOM_PERSONAS_DIR: /personas
  GREENROOM_HEALTH_LISTEN: "8080" # for the image's health check, on the container's own loopback

services:
  bot:
    <<: *greenroom
    command: [run]
    environment:
      <<: *environment
      GREENROOM_RUN_JOBS: "false"
    volumes: ["bot-data:/data", "models:/models", "./personas:/personas"]

  worker:
    <<: *greenroom
    command: [worker]
    environment: *environment
    volumes: ["models:/models", "./personas:/personas:ro"]
    deploy:
      replicas: 2

  redis:
    image: valkey/valkey:9.1.2
    # A rewrite that is cut off leaves a copy of the data, which no erasure would reach.
    entrypoint: [sh, -c, 'rm -f /data/temp-* /data/*/temp-* && exec docker-entrypoint.sh "$$@"', sh]
    # With `everysec`, a kill can lose acknowledged writes. The slow log and crash reports quote people's words.
    command: [
      valkey-server, --appendonly, "yes", --appendfsync, always, --aof-use-rdb-preamble, "no", --save, "",
      --slowlog-log-slower-than, "-1", --crash-log-enabled, "no",
      # Valkey also keeps its largest requests and replies.
      --commandlog-request-larger-than, "-1", --commandlog-reply-larger-than, "-1",
    ]
    restart: unless-stopped
    networks: [stores]
    volumes: ["redis-data:/data"]
    logging: *logging
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s
      start_period: 5m

  qdrant:
    image: qdrant/qdrant:v1.21.0
    restart: unless-stopped
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
    networks: [stores]
    volumes: ["qdrant-data:/qdrant/storage"]
    logging: *logging
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/6333"] # the image has no HTTP client
      interval: 5s
      timeout: 3s
      start_period: 5m

networks:
  outside:
  stores:
    internal: true

volumes:
  bot-data:
  models:
  redis-data:
  qdrant-data:
