# Three servers and two workers on one machine, with credentials.
name: titan

x-titan: &titan
  image: titan
  pull_policy: never
  restart: unless-stopped
  depends_on:
    init: {condition: service_completed_successfully}

x-server: &server
  <<: *titan
  command:
    - server
    - --data-dir=/var/lib/titan/data
    - --credentials=/etc/titan/server/server.pem
    - --bind=0.0.0.0
    - --bootstrap-expect=3
    - --join=server-1,server-2,server-3
  healthcheck:
    test: [CMD, curl, --fail, --silent, --cacert, /etc/titan/server/ca.pem, "https://127.0.0.1:7400/readyz"]
    interval: 5s
    start_period: 1m

services:
  # Makes the credentials once, and gives servers and workers only their own.
  init:
    image: titan
    pull_policy: never
    build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
    entrypoint: [sh, -ec]
    command:
      - |
        cd /var/lib/titan
        test -d keys || titan cluster init keys --hosts server-1,server-2,server-3
        cp keys/server.pem keys/ca.pem /etc/titan/server
        cp keys/worker.pem /etc/titan/worker
    volumes: [keys:/var/lib/titan, server-credentials:/etc/titan/server, worker-credentials:/etc/titan/worker]

  server-1:
    <<: *server
    hostname: server-1
    ports: ["127.0.0.1:7400:7400"]
    volumes: [server-1:/var/lib/titan, server-credentials:/etc/titan/server:ro]
  server-2:
    <<: *server
    hostname: server-2
    ports: ["127.0.0.1:7410:7400"]
    volumes: [server-2:/var/lib/titan, server-credentials:/etc/titan/server:ro]
  server-3:
    <<: *server
    hostname: server-3
    ports: ["127.0.0.1:7420:7400"]
    volumes: [server-3:/var/lib/titan, server-credentials:/etc/titan/server:ro]

  worker:
    <<: *titan
    command:
      - worker
      - --data-dir=/var/lib/titan/data
      - --credentials=/etc/titan/worker/worker.pem
      - --bind=0.0.0.0
      - --join=server-1,server-2,server-3
    volumes: [worker-credentials:/etc/titan/worker:ro]
    # Above --drain-timeout.
    stop_grace_period: 1m
    deploy: {replicas: 2}

volumes:
  keys:
  server-credentials:
  worker-credentials:
  server-1:
  server-2:
  server-3:
