# Build from the project's root. The target `worker` runs a worker or a broker; `full` has a compiler too.
ARG BASE_IMAGE=debian:12-slim

FROM $BASE_IMAGE AS libraries
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      libcsv3 libfmt9 libncursesw6 libseccomp2 libsodium23 libsqlite3-0 libtbb12 libtomlplusplus3 \
      libzmq5 libzstd1 ocl-icd-libopencl1 tzdata \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
# A new volume takes the owner of the folder that it is mounted on.
RUN useradd --uid 7440 --user-group --create-home dicemill \
 && install -d -o dicemill -g dicemill /var/lib/dicemill/owner /tokens/worker /tokens/submit \
 && install -d -o dicemill -g dicemill -m 700 /state/dicemill/broker /state/dicemill/sampler
ENV LANG=C.UTF-8

FROM libraries AS compiler
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends clang lld \
 && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb

FROM compiler AS build
WORKDIR /source
COPY scripts/packages.sh scripts/
RUN bash -c 'source scripts/packages.sh && install_packages program'
COPY . .
RUN cmake --preset release -DDICEMILL_TESTS=OFF \
 && cmake --build build --target dicemill --parallel "$(nproc)" \
 && strip build/bin/dicemill

FROM libraries AS worker
# For a GPU: the packages that its driver needs, and the library of a driver that the host supplies.
ARG DRIVER_PACKAGES=
ARG DRIVER_LIBRARY=
RUN if [ -n "$DRIVER_PACKAGES" ]; then \
      apt-get update \
      && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $DRIVER_PACKAGES \
      && rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb; \
    fi \
 && if [ -n "$DRIVER_LIBRARY" ]; then \
      mkdir -p /etc/OpenCL/vendors && echo "$DRIVER_LIBRARY" >/etc/OpenCL/vendors/host.icd; \
    fi
COPY --from=build /source/build/bin/dicemill /usr/local/bin/
USER 7440:7440
ENTRYPOINT ["dicemill"]

FROM compiler AS full
COPY --from=build /source/build/bin/dicemill /usr/local/bin/
USER 7440:7440
WORKDIR /work
ENTRYPOINT ["dicemill"]
