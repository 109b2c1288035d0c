coordinator:
  replicas: 2
etcd:
  endpoints: ["etcd-1.example:2379", "etcd-2.example:2379"]
s3:
  url: s3://bucket/morphgrid
  credentialsSecret: s3
tls:
  enabled: true
pools:
  cpu:
    autoscaling: {enabled: true, maxReplicas: 3}
monitoring:
  serviceMonitor: true
  prometheusRule: true
  grafanaDashboard: true
