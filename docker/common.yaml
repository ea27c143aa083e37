# What compose.yaml and join.yaml share.
services:
  unprivileged:
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      TZ: ${TZ:-UTC}

  worker:
    extends: { service: unprivileged }
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: worker
      args:
        BASE_IMAGE: ${DICEMILL_BASE_IMAGE:-debian:12-slim}
    command: worker ${DICEMILL_WORKER_FLAGS:-}
    environment:
      DICEMILL_OWNER_DIR: /var/lib/dicemill/owner
    volumes:
      # Shared, so that a pause in one worker holds for all.
      - ${DICEMILL_OWNER_DIR:-owner}:/var/lib/dicemill/owner
    restart: unless-stopped
    stop_grace_period: 40s # a worker drains for up to 30 s
