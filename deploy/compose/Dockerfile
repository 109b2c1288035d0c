# etcd or Prometheus from Debian's packages, so that Compose needs no image but Debian's and Rust's.
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}
ARG PACKAGE
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "$PACKAGE" \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o nobody /data
USER nobody
