apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {enabled: false}
  x509: {clientCAFile: /cluster/server.crt}
authorization: {mode: AlwaysAllow}
clusterDNS: [10.97.0.10]
clusterDomain: cluster.local
resolvConf: ""
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
# It is to fail sooner than change a setting of the host's kernel.
protectKernelDefaults: true
# The disk is the host's, and no image could be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
