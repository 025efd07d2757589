# The same services as `endgrain up`. The five secrets have no defaults: see docs/deployment.md.
name: endgrain

x-environment: &environment
  ENDGRAIN_DATABASE_URL: postgresql://endgrain:${POSTGRES_PASSWORD:?}@postgres/endgrain
  ENDGRAIN_REDIS_URL: redis://:${REDIS_PASSWORD:?}@redis/0
  ENDGRAIN_S3_URL: http://minio:9000
  ENDGRAIN_S3_ACCESS_KEY: endgrain
  ENDGRAIN_S3_SECRET_KEY: ${MINIO_PASSWORD:?}
  ENDGRAIN_RESERVE_FOLDERS: /disks/postgres:/disks/minio
  ENDGRAIN_LISTEN: 0.0.0.0
  ENDGRAIN_API_PORT: 8000
  ENDGRAIN_FLOWER_PORT: 5555
  ENDGRAIN_WRONG_LINK_CHANCE: ${ENDGRAIN_WRONG_LINK_CHANCE:-0.0001}
  ENDGRAIN_VISION_WORKERS: ${ENDGRAIN_VISION_WORKERS:-}
  ENDGRAIN_LEAF_WORKERS: ${ENDGRAIN_LEAF_WORKERS:-}
  ENDGRAIN_PRECISION: ${ENDGRAIN_PRECISION:-}
  ENDGRAIN_THREADS: ${ENDGRAIN_THREADS:-}
  ENDGRAIN_MAX_ATTEMPTS: ${ENDGRAIN_MAX_ATTEMPTS:-}
  ENDGRAIN_TASK_SECONDS: ${ENDGRAIN_TASK_SECONDS:-}
  ENDGRAIN_SWEEP_SECONDS: ${ENDGRAIN_SWEEP_SECONDS:-}
  ENDGRAIN_PATIENCE_SECONDS: ${ENDGRAIN_PATIENCE_SECONDS:-}
  OMP_NUM_THREADS: ${ENDGRAIN_THREADS:-1}
  OPENBLAS_NUM_THREADS: ${ENDGRAIN_THREADS:-1}

# For the API, and for `doctor` in the ingest service.
x-sign-in: &sign-in
  ENDGRAIN_OIDC_ISSUER: ${ENDGRAIN_OIDC_ISSUER:-}
  ENDGRAIN_OIDC_CLIENT_ID: ${ENDGRAIN_OIDC_CLIENT_ID:-}
  ENDGRAIN_OIDC_ADMIN_GROUPS: ${ENDGRAIN_OIDC_ADMIN_GROUPS:-}
  ENDGRAIN_OIDC_MANAGER_GROUPS: ${ENDGRAIN_OIDC_MANAGER_GROUPS:-}
  ENDGRAIN_OIDC_AUDITOR_GROUPS: ${ENDGRAIN_OIDC_AUDITOR_GROUPS:-}
  ENDGRAIN_OIDC_GROUPS_CLAIM: ${ENDGRAIN_OIDC_GROUPS_CLAIM:-}
  ENDGRAIN_OIDC_SCOPES: ${ENDGRAIN_OIDC_SCOPES:-}
  ENDGRAIN_OIDC_CA_FILE: ${ENDGRAIN_OIDC_CA_FILE:-}

# The services only measure the free space of the servers' volumes, to keep a reserve there.
x-disks:
  - &postgres-disk postgres:/disks/postgres:ro
  - &minio-disk minio:/disks/minio:ro

x-service: &service
  build:
    context: .
    dockerfile: infra/Dockerfile
  environment: *environment
  volumes: [*postgres-disk, *minio-disk]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: { condition: service_completed_successfully }

# No `start_interval`, which engines before 25 refuse.
x-health: &health
  interval: 30s
  timeout: 15s
  retries: 3
  start_period: 2m

x-server-health: &server-health
  <<: *health
  interval: 5s # all else waits for the first check

services:
  postgres:
    image: pgvector/pgvector:0.8.1-pg18
    command: [postgres, -c, wal_recycle=off] # a reused file of the log would keep erased templates
    shm_size: 1gb # parallel queries can outgrow Docker's 64 MB
    restart: unless-stopped
    environment:
      POSTGRES_USER: endgrain
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *server-health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=endgrain]

  redis:
    image: redis:8.8.0
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    # The password stays off the command line. Nothing is saved: the sweep refills the queues.
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        requirepass $$REDISCLI_AUTH
        save ""
        END
    healthcheck:
      <<: *server-health
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  minio:
    image: pgsty/silo:RELEASE.2026-08-06T00-00-00Z # a maintained fork of MinIO
    restart: unless-stopped
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: endgrain
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
      MINIO_FS_OSYNC: "on" # or it answers before a photo would survive a power cut
      MINIO_API_DELETE_CLEANUP_INTERVAL: 10s # erased photos lie in its trash for so long
    volumes: ["minio:/data"]
    healthcheck:
      <<: *server-health
      test: [CMD, mc, ready, local]

  migrate:
    <<: *service
    command: [migrate]
    restart: "no"
    environment:
      <<: *environment
      ENDGRAIN_PIPELINE: ${ENDGRAIN_PIPELINE:-}
      ENDGRAIN_MODELS: ${ENDGRAIN_MODELS:-}
      ENDGRAIN_LIVE_DAYS: ${ENDGRAIN_LIVE_DAYS:-}
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
      minio: { condition: service_healthy }

  ingest:
    <<: *service
    command: [serve, ingest]
    environment:
      <<: [*environment, *sign-in]
      ENDGRAIN_CAMERAS_FILE: ${ENDGRAIN_CAMERAS_FILE:-}
      ENDGRAIN_BACKUP_FOLDER: ${ENDGRAIN_BACKUP_FOLDER:-}
      ENDGRAIN_BACKUP_HOURS: ${ENDGRAIN_BACKUP_HOURS:-}
      ENDGRAIN_WEBHOOK_URL: ${ENDGRAIN_WEBHOOK_URL:-}
      ENDGRAIN_WEBHOOK_SECRET: ${ENDGRAIN_WEBHOOK_SECRET:-}
      ENDGRAIN_METRICS_LISTEN: 0.0.0.0
      ENDGRAIN_METRICS_PORT: 9464
    volumes: [*postgres-disk, *minio-disk, "ingest:/home/endgrain"] # holds the cameras' spools
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, ingest]

  vision:
    <<: *service
    command: [serve, vision]
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, vision]

  matcher:
    <<: *service
    command: [serve, matcher]
    volumes: [*postgres-disk, *minio-disk, "matcher:/home/endgrain"] # keeps the saved index
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, matcher]

  leaf:
    <<: *service
    command: [serve, leaf]
    volumes: [*postgres-disk, *minio-disk, "leaf:/home/endgrain"] # keeps the downloaded backbone
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, leaf]

  api:
    <<: *service
    command: [serve, api]
    environment:
      <<: [*environment, *sign-in]
      ENDGRAIN_API_TOKEN: ${ENDGRAIN_API_TOKEN:?}
      ENDGRAIN_OIDC_CLIENT_SECRET: ${ENDGRAIN_OIDC_CLIENT_SECRET:-}
      ENDGRAIN_QUOTA_FACTOR: ${ENDGRAIN_QUOTA_FACTOR:-}
      ENDGRAIN_TILE_URL: ${ENDGRAIN_TILE_URL:-}
      ENDGRAIN_TILE_CREDIT: ${ENDGRAIN_TILE_CREDIT:-}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, api]

  api-jobs:
    <<: *service
    command: [serve, api-jobs]
    cpu_shares: 128 # a process's own low priority counts only within its container
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, api-jobs]

  flower:
    <<: *service
    command: [serve, flower]
    environment:
      <<: *environment
      ENDGRAIN_FLOWER_PASSWORD: ${ENDGRAIN_FLOWER_PASSWORD:?}
    ports: ["127.0.0.1:5555:5555"]
    healthcheck:
      <<: *health
      test: [CMD, endgrain, health, flower]

volumes:
  ingest:
  leaf:
  matcher:
  postgres:
  minio:
