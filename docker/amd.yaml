# Adds AMD GPUs to compose.yaml or join.yaml. Needs ROCm's OpenCL runtime in the host's /opt/rocm.
# Never run on such a GPU.
services:
  worker:
    build:
      args:
        DRIVER_PACKAGES: libdrm-amdgpu1 libelf1 libnuma1
        DRIVER_LIBRARY: /opt/rocm/lib/libamdocl64.so
    devices:
      - /dev/kfd:/dev/kfd
      - /dev/dri:/dev/dri
    group_add:
      - ${DICEMILL_RENDER_GROUP:?set it in .env to what stat -c %g /dev/dri/renderD128 prints}
    volumes:
      - type: bind
        source: /opt/rocm
        target: /opt/rocm
        read_only: true
