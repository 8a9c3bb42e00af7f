# See docs/deploying.md. Settings, the password among them, come from a file named .env beside this one.

x-askwise: &askwise
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file:
    - path: .env
      required: false
  environment:
    ASKWISE_DATABASE_URL: postgresql://askwise@database:5432/askwise
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    ASKWISE_RUNS_JOBS: "false"
    # A proxy on this machine connects through the network's gateway. Only the address that it adds is trusted.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.29.87.1}
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_USER: askwise
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, askwise]
      interval: 5s
      start_period: 30s

  web:
    <<: *askwise
    command: [askwise, serve, --host, 0.0.0.0, --port, "8000", --workers, "2"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *askwise
    command: [askwise, worker, --heartbeat, heartbeat]
    healthcheck:
      test: [CMD-SHELL, "find heartbeat -mmin -1 | grep -q ."]
      interval: 10s
      start_period: 60s

networks:
  default:
    ipam:
      config:
        - subnet: 172.29.87.0/24
          gateway: 172.29.87.1

volumes:
  database:
