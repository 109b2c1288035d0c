# The node of test_pods.py. Kubernetes' own programs are mounted at /opt/tools.
FROM morphgrid-test/debian
RUN apt-get update && apt-get install -y --no-install-recommends \
    conntrack containerd containernetworking-plugins curl iproute2 iptables openssl
COPY containerd.toml /etc/containerd/config.toml
COPY network.conflist /etc/cni/net.d/
COPY Corefile kubelet.yaml s3.json /etc/node/
COPY boot /usr/local/bin/
ENV PATH=/opt/tools:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
# containerd's overlays cannot lie on Docker's.
VOLUME /var/lib/containerd /var/lib/kubelet /var/lib/volumes
ENTRYPOINT ["timeout", "30m", "boot"]
