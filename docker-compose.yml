# docs/operations.md has the commands that start this.

name: foldwise

x-foldwise: &foldwise
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-s3}
  init: true
  restart: unless-stopped
  # Longer than FOLDWISE_DRAIN_SECONDS.
  stop_grace_period: 30s
  # Further FOLDWISE_ settings go here.
  env_file:
    - path: .env
      required: false
  environment:
    FOLDWISE_DATABASE_URL: postgresql://foldwise@postgres:5432/foldwise
    # Kept out of the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    FOLDWISE_BROKER_URL: redis://redis:6379/0
    FOLDWISE_STORAGE_URL: ${FOLDWISE_STORAGE_URL:-/data/blobs}
  volumes:
    - blobs:/data/blobs
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  gateway:
    <<: *foldwise
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${FOLDWISE_BIND:-127.0.0.1}:${FOLDWISE_PORT:-8000}:8000
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - from urllib.request import urlopen; urlopen("http://127.0.0.1:8000/readyz", timeout=4)
      interval: 10s
      timeout: 5s
      start_period: 60s

  worker:
    <<: *foldwise
    command: [worker]
    healthcheck:
      test: [CMD, python, -m, foldwise_worker.health]
      interval: 30s
      timeout: 15s
      start_period: 120s

  migrate:
    <<: *foldwise
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD, for example in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's set-up server listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, foldwise]
      interval: 5s
      start_period: 30s

  # It carries only wake-ups, so it needs no volume.
  redis:
    image: redis:7
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  blobs:
  database:
