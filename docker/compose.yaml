# A whole farm on this machine: docker compose up --detach --scale worker=3
services:
  broker:
    extends: { file: common.yaml, service: unprivileged }
    image: ${COMPOSE_PROJECT_NAME:-dicemill}-full
    build: &full
      context: ..
      dockerfile: docker/Dockerfile
      target: full
      args:
        BASE_IMAGE: ${DICEMILL_BASE_IMAGE:-debian:12-slim}
    # Tokens can be made once the broker has started. Those of the containers name it as `broker`.
    entrypoint:
      - sh
      - -c
      - |
        for role in submit worker; do
          until dicemill token $$role --advertise broker:7440 >/tokens/$$role/new 2>/dev/null; do
            sleep 0.2
          done
          chmod 644 /tokens/$$role/new # ./dicemill reads it as whoever runs that
          mv /tokens/$$role/new /tokens/$$role/token
        done &
        exec dicemill broker --advertise "$$ADDRESS:$${PORTS%-*}"
    environment:
      ADDRESS: ${DICEMILL_ADDRESS:-127.0.0.1}
      PORTS: ${DICEMILL_PORTS:-7440-7442}
      XDG_STATE_HOME: /state
    # A published port bypasses the host's firewall, so by default only this machine can reach it.
    ports:
      - ${DICEMILL_ADDRESS:-127.0.0.1}:${DICEMILL_PORTS:-7440-7442}:7440-7442
    volumes:
      - keys:/state/dicemill/broker
      - submit-token:/tokens/submit
      - worker-token:/tokens/worker
    healthcheck:
      test: [CMD, dicemill, status, --farm, "@/tokens/worker/token"]
      interval: 30s # not often, since workers take the cost of a check for their owner's load
      start_period: 30s
      timeout: 20s
    restart: unless-stopped

  sampler:
    extends: { file: common.yaml, service: unprivileged }
    build: *full
    depends_on: [broker]
    entrypoint:
      - sh
      - -c
      - until [ -s /tokens/submit/token ]; do sleep 0.2; done; exec dicemill "$$@"
      - sh
    command: sampler ${DICEMILL_SAMPLER_FLAGS:-}
    environment:
      DICEMILL_FARM: "@/tokens/submit/token"
      XDG_STATE_HOME: /state
    volumes:
      - jobs:/state/dicemill/sampler
      - submit-token:/tokens/submit:ro
    restart: unless-stopped

  worker:
    extends: { file: common.yaml, service: worker }
    depends_on: [broker]
    entrypoint:
      - sh
      - -c
      - until [ -s /tokens/worker/token ]; do sleep 0.2; done; exec dicemill "$$@"
      - sh
    environment:
      DICEMILL_FARM: "@/tokens/worker/token"
    volumes:
      - worker-token:/tokens/worker:ro

  # What ./dicemill runs. It has no depends_on, which would let it replace a running broker.
  client:
    extends: { file: common.yaml, service: unprivileged }
    image: ${COMPOSE_PROJECT_NAME:-dicemill}-full
    profiles: [client]
    environment:
      DICEMILL_FARM: "@/tokens/submit/token"
      HOME: /tmp
    volumes:
      - submit-token:/tokens/submit:ro

volumes:
  jobs:
  keys:
  owner:
  submit-token:
  worker-token:
