# Two coordinators on etcd, two workers and Prometheus, on one machine. In this folder:
#
#   docker compose up --detach
#
# docs/deploy.md says how to use it, and lists the variables.

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# The service `tokens` builds this image for all.
x-morphgrid: &morphgrid
  <<: *confined
  image: ${IMAGE:-morphgrid:0.1.0}
  pull_policy: never
  tmpfs: [/tmp]
  depends_on:
    tokens: {condition: service_completed_successfully}

x-coordinator: &coordinator
  <<: *morphgrid
  restart: unless-stopped
  networks: [default, store]
  depends_on:
    tokens: {condition: service_completed_successfully}
    etcd: {condition: service_healthy}
  environment:
    MORPHGRID_LISTEN: 0.0.0.0:7700
    MORPHGRID_HTTP: 0.0.0.0:7701
    MORPHGRID_LEADER_LISTEN: 0.0.0.0:7710
    MORPHGRID_LEADER_HTTP: 0.0.0.0:7711
    MORPHGRID_ETCD: etcd:2379
    MORPHGRID_BLOBS: file:///var/lib/morphgrid/blobs
    MORPHGRID_TOKEN_FILE: /run/secrets/client/token
    MORPHGRID_WORKER_TOKEN_FILE: /run/secrets/worker/token
    MORPHGRID_VIEWER_TOKEN_FILE: /run/secrets/viewer/token
  volumes:
    - blobs:/var/lib/morphgrid
    - client-token:/run/secrets/client:ro
    - worker-token:/run/secrets/worker:ro
    - viewer-token:/run/secrets/viewer:ro
  healthcheck: &ready
    test: [CMD, python3, -c, "from http.client import *; c = HTTPConnection('127.0.0.1', 7701); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
    interval: 10s
    timeout: 10s

x-worker: &worker
  <<: *morphgrid
  restart: unless-stopped
  # Longer than the 25 s for which a worker drains.
  stop_grace_period: 35s
  shm_size: 1gb
  environment:
    MORPHGRID_COORDINATOR: coordinator-1:7700,coordinator-2:7700
    MORPHGRID_JOBS: ${WORKER_CORES:-2}
    MORPHGRID_HTTP: 0.0.0.0:7701
    MORPHGRID_WORKER_TOKEN_FILE: /run/secrets/worker/token
    MORPHGRID_VIEWER_TOKEN_FILE: /run/secrets/worker-viewer/token
  volumes:
    - /var/lib/morphgrid
    - worker-token:/run/secrets/worker:ro
    - worker-viewer-token:/run/secrets/worker-viewer:ro
  networks:
    default:
      # The name under which Prometheus finds them all.
      aliases: [workers]
  healthcheck: *ready

services:
  # Each token has a volume of its own, so that a container sees only those that it needs.
  tokens:
    <<: *confined
    image: ${IMAGE:-morphgrid:0.1.0}
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      args: [BASE_IMAGE, BUILDER_IMAGE, BINARY, PACKAGES]
    user: "0"
    network_mode: none
    entrypoint:
      - sh
      - -ec
      - for folder in /tokens/*; do [ -s "$$folder/token" ] || openssl rand -hex 32 > "$$folder/token"; done
    volumes:
      - client-token:/tokens/client
      - worker-token:/tokens/worker
      - viewer-token:/tokens/viewer
      - worker-viewer-token:/tokens/worker-viewer

  # It asks for no login, so it is on a network that workers, and with them targets, are not on.
  etcd:
    <<: *confined
    build:
      context: .
      args: [BASE_IMAGE, PACKAGE=etcd-server]
    restart: unless-stopped
    command:
      - etcd
      - --data-dir=/data/etcd
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://etcd:2379
    networks: [store]
    volumes: ["etcd:/data"]
    healthcheck:
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/2379"]
      interval: 3s
      retries: 20

  # The published ports of either coordinator lead to the leader.
  coordinator-1:
    <<: *coordinator
    command: [coordinator, --advertise, "coordinator-1:7700"]
    ports: ["127.0.0.1:${GRPC_PORT_1-7700}:7710", "127.0.0.1:${HTTP_PORT_1-7701}:7711"]

  coordinator-2:
    <<: *coordinator
    command: [coordinator, --advertise, "coordinator-2:7700"]
    ports: ["127.0.0.1:${GRPC_PORT_2-7702}:7710", "127.0.0.1:${HTTP_PORT_2-7703}:7711"]

  worker:
    <<: *worker
    command: [worker]
    deploy:
      replicas: ${WORKERS:-2}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    image: ${IMAGE:-morphgrid:0.1.0}-cuda
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      args: ["BASE_IMAGE=${CUDA_IMAGE:-nvidia/cuda:12.8.1-runtime-ubuntu24.04}", BUILDER_IMAGE, BINARY, PACKAGES]
    command: [worker, --pool, gpu]
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  prometheus:
    <<: *confined
    build:
      context: .
      args: [BASE_IMAGE, PACKAGE=prometheus]
    restart: unless-stopped
    command: [prometheus, --config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/data]
    depends_on:
      tokens: {condition: service_completed_successfully}
    ports: ["127.0.0.1:${PROMETHEUS_PORT-9090}:9090"]
    volumes:
      - prometheus:/data
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - viewer-token:/run/secrets/viewer:ro
      - worker-viewer-token:/run/secrets/worker-viewer:ro

  # For a machine without morphgrid: docker compose run --rm client submit examples/sine --wait
  client:
    <<: *morphgrid
    profiles: [client]
    working_dir: /campaigns
    environment:
      MORPHGRID_COORDINATOR: coordinator-1:7700,coordinator-2:7700
      MORPHGRID_TOKEN_FILE: /run/secrets/client/token
      MORPHGRID_DATA: /tmp/morphgrid
    volumes:
      - ${CAMPAIGNS:-../..}:/campaigns:ro
      - client-token:/run/secrets/client:ro

networks:
  store:
    internal: true

volumes:
  blobs:
  etcd:
  prometheus:
  client-token:
  worker-token:
  viewer-token:
  worker-viewer-token:
