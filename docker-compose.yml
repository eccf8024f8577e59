# The gateway on MySQL 8.4, with a receiver to try it on. See docs/install.md.
#
#   deploy/new-env.sh
#   docker compose up --build --wait
name: waggle

x-waggle: &waggle
  build: .
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_DATABASE: waggle
      MYSQL_USER: waggle
      MYSQL_PASSWORD: ${MYSQL_PASSWORD:?run deploy/new-env.sh first}
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?run deploy/new-env.sh first}
    volumes: ["mysql:/var/lib/mysql"]
    networks: [database]
    healthcheck:
      # Over TCP, since the server that the image runs while it sets up listens only on a socket.
      test: [CMD, mysqladmin, ping, --host=127.0.0.1, --silent]
      interval: 5s
      start_period: 2m

  waggle:
    <<: *waggle
    command: [serve]
    environment:
      WAGGLE_LISTEN: 0.0.0.0:8080
      WAGGLE_DATA: /data
      WAGGLE_DATABASE: mysql://waggle:${MYSQL_PASSWORD}@mysql:3306/waggle
      WAGGLE_MASTER_KEY: ${WAGGLE_MASTER_KEY:?run deploy/new-env.sh first}
      # Set only while the key is being changed: see docs/security.md.
      WAGGLE_OLD_MASTER_KEY: ${WAGGLE_OLD_MASTER_KEY:-}
      WAGGLE_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:8080}
      # The sample receiver, and no other private address. Remove this with it.
      WAGGLE_ALLOW_TARGETS: 172.29.87.10/32
    # Only this machine can connect. Put a proxy with TLS in front for anyone else.
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["data:/data"]
    networks: [default, database, sample]
    depends_on:
      mysql: {condition: service_healthy}
    healthcheck:
      test: [CMD, waggle, health]
      interval: 5s
      timeout: 6s
      start_period: 1m
    # Longer than --delivery-timeout, so that requests in flight can finish.
    stop_grace_period: 45s

  receiver:
    <<: *waggle
    command: [listen, --listen, "0.0.0.0:9000"]
    environment:
      WAGGLE_SECRET: ${WEBHOOK_SECRET:?run deploy/new-env.sh first}
    networks:
      sample: {ipv4_address: 172.29.87.10}
    healthcheck:
      test: [CMD, waggle, health, --url, "http://127.0.0.1:9000"]
      interval: 5s
      timeout: 6s

  # Publishes the rows of an application's table waggle_outbox. See docs/outbox.md.
  #
  #   docker compose --profile outbox up --build --wait
  outbox:
    <<: *waggle
    profiles: [outbox]
    command: [outbox, --metrics-listen, "0.0.0.0:9100"]
    environment:
      WAGGLE_URL: http://waggle:8080
      # Compose reads these with the profile off too, so it is the command that asks for a missing one.
      WAGGLE_FROM: ${OUTBOX_FROM:-}
      WAGGLE_USERNAME: ${OUTBOX_USERNAME:-}
      WAGGLE_PASSWORD: ${OUTBOX_PASSWORD:-}
      WAGGLE_API_KEY: ${OUTBOX_API_KEY:-}
    networks: [default, database]
    depends_on:
      waggle: {condition: service_healthy}
    healthcheck:
      test: [CMD, waggle, health, --url, "http://127.0.0.1:9100"]
      interval: 5s
      timeout: 6s

networks:
  database:
    internal: true
  sample:
    internal: true
    ipam:
      # Addresses are handed out from the lower half, so the receiver's stays free.
      config: [{subnet: 172.29.87.0/28, ip_range: 172.29.87.0/29}]

volumes:
  mysql:
  data:
