# docker build --target cpu -t pith:cpu .
# docker build --target cuda --build-arg TORCH=cuda -t pith:cuda .
#
# LibTorch's wheel brings the CUDA libraries, so the image needs only the host's driver.
ARG BASE=debian:12-slim
ARG TORCH=cpu

FROM ${BASE} AS tools-cpu
ARG TORCH
ENV PITH_TORCH=${TORCH}
WORKDIR /src
# Alone first, so that a change to the source does not download it all again.
COPY scripts/setup scripts/common.sh scripts/
RUN scripts/setup build

FROM tools-cpu AS tools-cuda
RUN scripts/setup nvcc

FROM tools-${TORCH} AS build
COPY . .
RUN scripts/package programs

FROM build AS build-cuda
# Without a working nvcc, the build above only warns and leaves out the kernels and graphs.
RUN cmake --install build --component cuda --prefix /cuda && scripts/build pith_kernels

FROM ${BASE} AS cpu
RUN --mount=from=build,source=/src/build/packages,target=/packages \
    apt-get update \
    && apt-get install -y --no-install-recommends /packages/pith_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/pith pith \
    && install -d -o pith -g pith /var/lib/pith /var/lib/pith/models /var/cache/pith
USER 10001:10001
# The server refuses this address until it is given TLS or keys, or --allow_insecure.
ENV HF_HOME=/var/cache/pith \
    PITH_SERVER_LISTEN=0.0.0.0:50051 \
    PITH_SERVER_HEALTH_LISTEN=0.0.0.0:50052 \
    PITH_SERVER_METRICS_LISTEN=0.0.0.0:9464 \
    PITH_SERVER_LOG_FORMAT=json
# 8080 is for --http_listen, which is off unless it is set.
EXPOSE 50051 50052 9464 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=10m \
    CMD ["env", "-i", "/usr/bin/pith", "health", "--server", "127.0.0.1:50052", "--timeout", "3s"]
ENTRYPOINT ["pith-server"]

FROM cpu AS cuda
COPY --from=build-cuda /cuda /usr
# Never the CPU by accident. The path is where some clusters put the driver's libraries.
ENV PITH_SERVER_DEVICE=cuda \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64

# What a build without --target gives.
FROM cpu
