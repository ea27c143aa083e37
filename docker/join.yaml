# Lends this machine to a farm elsewhere:
#   (umask 077; echo DICEMILL_FARM=THE-WORKER-TOKEN > join.env)
#   echo COMPOSE_FILE=join.yaml >> .env
#   docker compose up --detach
services:
  worker:
    extends: { file: common.yaml, service: worker }
    env_file: ${DICEMILL_JOIN_FILE:-join.env}

volumes:
  owner:
