# Adds NVIDIA GPUs to compose.yaml or join.yaml. Needs the NVIDIA Container Toolkit.
# Never run on such a GPU.
services:
  worker:
    build:
      args:
        DRIVER_LIBRARY: libnvidia-opencl.so.1 # the toolkit mounts it, but may not register it
    environment:
      NVIDIA_DRIVER_CAPABILITIES: compute,utility
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu, compute, utility]
