# PostgreSQL, the service and two workers. Not yet run on a Docker engine: see docs/production.md.
name: folkmoot

x-folkmoot: &folkmoot
  build: .
  # Agents' keys and webhooks' secrets.
  env_file: .env
  environment:
    PGPASSWORD: ${FOLKMOOT_DB_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}
    FOLKMOOT_URL: ${FOLKMOOT_URL:-http://127.0.0.1:8000}
  entrypoint: [folkmoot, --store, "postgresql://folkmoot@postgres/folkmoot"]
  volumes:
    - ./council:/council:ro
  depends_on:
    postgres:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: folkmoot
      POSTGRES_PASSWORD: ${FOLKMOOT_DB_PASSWORD:?set it in .env, to the output of openssl rand -hex 24}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image opens only once it has finished setting up.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=folkmoot]
      interval: 2s
      retries: 60
    restart: unless-stopped

  service:
    <<: *folkmoot
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    # Longer than the 20 s that the service gives its requests to finish. Compose's default is 10 s.
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/sign-in')"]
      interval: 10s

  worker:
    <<: *folkmoot
    command: [worker]
    # Longer than the council's deadline, so that a stop finishes the cases in flight.
    stop_grace_period: 150s
    deploy:
      replicas: 2

volumes:
  database:
