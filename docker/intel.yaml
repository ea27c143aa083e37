# Adds Intel GPUs to compose.yaml or join.yaml. Never run on such a GPU.
services:
  worker:
    build:
      args:
        DRIVER_PACKAGES: intel-opencl-icd
    devices:
      - /dev/dri:/dev/dri
    group_add:
      - ${DICEMILL_RENDER_GROUP:?set it in .env to what stat -c %g /dev/dri/renderD128 prints}
