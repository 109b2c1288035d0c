# One image for coordinators, workers and clients. From the repository's root:
#
#   docker build -f deploy/Dockerfile -t morphgrid:0.1.0 .
#   docker build -f deploy/Dockerfile -t morphgrid:0.1.0-cuda --build-arg BASE_IMAGE=nvidia/cuda:12.8.1-runtime-ubuntu24.04 .

# Any Debian or Ubuntu whose C library is no older than the builder's.
ARG BASE_IMAGE=debian:bookworm-slim
ARG BUILDER_IMAGE=rust:1.95-bookworm
# A ready binary below target/image, to take in place of compiling one.
ARG BINARY=

# Docker's classic builder runs unused stages too, so one stage serves both ways, and needs no Rust for a ready binary.
ARG BUILDER_FOR_BINARY=${BINARY:+$BASE_IMAGE}
FROM ${BUILDER_FOR_BINARY:-$BUILDER_IMAGE} AS build
ARG BINARY
RUN [ -n "$BINARY" ] || { apt-get update && apt-get install -y --no-install-recommends protobuf-compiler libprotobuf-dev; }
WORKDIR /source
COPY . .
RUN [ -n "$BINARY" ] || cargo build --release --locked --features etcd -p morphgrid \
    && install -m 755 "${BINARY:-target/release/morphgrid}" /morphgrid \
    && rm -rf target

FROM ${BASE_IMAGE}
# More of the distribution's packages for targets, parted by spaces.
ARG PACKAGES=
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates gcc libc6-dev make python3 python3-dev python3-pip python3-venv tini $PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 morphgrid \
    && useradd --uid 10001 --gid 10001 --create-home morphgrid \
    && install -d -o morphgrid -g morphgrid /var/lib/morphgrid
COPY LICENSE /usr/share/doc/morphgrid/
COPY --from=build /morphgrid /usr/local/bin/morphgrid
# A base whose C library is too old fails here, and not in a cluster.
RUN morphgrid --version

LABEL org.opencontainers.image.title=morphgrid org.opencontainers.image.licenses=Apache-2.0
ENV MORPHGRID_DATA=/var/lib/morphgrid HOME=/home/morphgrid USER=morphgrid LANG=C.UTF-8
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /home/morphgrid
# tini reaps the orphans of `docker exec` and `kubectl exec`, which are not the worker's own.
ENTRYPOINT ["tini", "--", "morphgrid"]
CMD ["--help"]
