# POSTGRES_PASSWORD=$(openssl rand -hex 24) docker compose --profile gpu up --detach    (or --profile cpu)
name: kerneljudge

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *confined
  init: true
  env_file: [{path: kerneljudge.env, required: false}]  # for more KERNELJUDGE_* settings
  environment:
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-gateway}  # a proxy on this host
    KERNELJUDGE_DATABASE_URL: postgresql://judge@postgres/kerneljudge
    KERNELJUDGE_REDIS_URL: redis://redis:6379/0
    KERNELJUDGE_LOG_FORMAT: json
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, in the environment or in .env}
  networks: [inside]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker-health: &worker-health
  test: [CMD, kerneljudge, worker, --check]
  interval: 30s
  start_period: 3m

services:
  postgres:
    <<: *confined
    image: postgres:17
    user: postgres
    command: [postgres, -c, max_connections=300]
    environment: {POSTGRES_USER: judge, POSTGRES_DB: kerneljudge, POSTGRES_PASSWORD: *password}
    shm_size: 256m
    networks: [inside]
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, judge]
      interval: 5s
      start_period: 1m

  redis:  # holds only tasks that can be sent again, so it keeps nothing on disk
    <<: *confined
    image: redis:7
    user: redis
    command: [redis-server, --save, ""]
    networks: [inside]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  migrate:
    <<: *service
    build: {context: ., target: server}
    command: [kerneljudge, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *service
    build: {context: ., target: server}
    ports: ["${KERNELJUDGE_LISTEN:-127.0.0.1:8000}:8000"]
    networks: [inside, outside]
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz').raise_for_status()"]
      interval: 10s
      start_period: 30s

  gpu-worker:
    <<: *service
    profiles: [gpu]
    build: {context: ., dockerfile: Dockerfile.gpu}
    volumes: ["gpu-cache:/var/cache/kerneljudge"]
    stop_grace_period: 1m
    healthcheck: *worker-health
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  cpu-worker:
    <<: *service
    profiles: [cpu]
    build: {context: ., target: cpu-worker}
    volumes: ["cpu-cache:/var/cache/kerneljudge"]
    stop_grace_period: 1m
    healthcheck: *worker-health

networks:
  inside: {internal: true}
  outside: {}

volumes:
  database: {}
  gpu-cache: {}
  cpu-cache: {}
