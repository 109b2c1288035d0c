# These defaults give one coordinator on a volume and one worker, which fit on a node with two cores.

image:
  # No image is published: build deploy/Dockerfile, and push it to a registry of your own.
  repository: morphgrid
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

logs:
  format: json
  level: info

coordinator:
  # More than one needs `etcd` and `s3`.
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  # Holds the campaigns where there is no etcd. It outlives `helm uninstall`.
  volume:
    size: 10Gi
    # Default: the cluster's.
    storageClass: ""
  # A Secret whose key `url` is called on a campaign's first finding and at its end.
  webhookSecret: ""
  # Any other flag, as its variable: [{name: MORPHGRID_KEEP, value: 30d}]. Likewise OTEL_EXPORTER_OTLP_ENDPOINT.
  env: []
  # For a workload identity that gives access to S3. Workers have an account of their own.
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  volumes: []
  volumeMounts: []

# Each key is a pool's name, and its value is laid over `poolDefaults`. `cpu: null` removes this one.
pools:
  cpu: {}

poolDefaults:
  # Not used with autoscaling.
  replicas: 1
  # What each worker offers to campaigns, and asks of Kubernetes.
  cpus: 1
  memory: 2Gi
  gpus: 0
  # For a campaign's `[resources] labels`: {zone: a, ssd: ""}.
  labels: {}
  # The room for working copies and Python environments. A worker that takes more is replaced.
  disk: 20Gi
  # A whole reference, for a pool that needs CUDA or other tools. Default: `image`.
  image: ""
  # How long a worker that is told to stop may go on with its tasks.
  drainSeconds: 25
  # Needs KEDA.
  autoscaling:
    enabled: false
    minReplicas: 0
    maxReplicas: 10
    # How long workers stay once they are no longer wanted.
    idleSeconds: 120
  # Laid over the requests that follow from `cpus` and `memory`. A limit on memory must leave room for each core's
  # `[target] memory`, which is 4 GiB by default.
  resources: {}
  # Any other flag, as its variable; or PIP_INDEX_URL and the like.
  env: []
  nodeSelector: {}
  # A pool with GPUs also tolerates the taint nvidia.com/gpu.
  tolerations: []
  affinity: {}
  priorityClassName: ""
  runtimeClassName: ""
  podAnnotations: {}
  podLabels: {}
  volumes: []
  volumeMounts: []

# An etcd that you run. With it, coordinators keep nothing themselves.
etcd:
  # HOST:PORT or URLs.
  endpoints: []
  # Default: /morphgrid/NAMESPACE/RELEASE.
  prefix: ""
  # Turn this off if other programs use the same etcd: it compacts the history of all keys.
  compaction: true
  # A Secret with `ca.crt`.
  caSecret: ""
  # A Secret with `tls.crt` and `tls.key`, to show to etcd.
  certificateSecret: ""
  # A Secret with `username` and `password`.
  loginSecret: ""

s3:
  # s3://BUCKET/PREFIX
  url: ""
  region: ""
  # The URL of a server other than Amazon's.
  endpoint: ""
  # A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  credentialsSecret: ""

tokens:
  # A Secret with four different tokens: `client`, `worker`, `viewer` and `worker-viewer`. Default: one that is generated
  # once. Tools that render the chart without a cluster, such as Argo CD, would generate it anew each time, and need this.
  existingSecret: ""

tls:
  enabled: false
  # A Secret with `tls.crt`, `tls.key` and `ca.crt`, for the name SERVICE.NAMESPACE.svc. Default: one that is generated once.
  existingSecret: ""
  # Further DNS names for the generated certificate.
  extraNames: []

# It leads to the leader: gRPC on 7700, and the dashboard on 7701.
service:
  type: ClusterIP
  annotations: {}

networkPolicy:
  enabled: true
  # The peers that may reach the coordinators and the workers' metrics; remember KEDA and Prometheus. Default: all.
  clients: []
  # Lets workers reach public addresses on ports 80 and 443, as pip needs. Private and metadata addresses stay closed.
  workerInternet: true
  # Further egress rules for workers, such as for a package index of your own.
  workerEgress: []

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap with the label `grafana_dashboard`.
  grafanaDashboard: false
  # Put on all three, for whatever selects them.
  labels: {}

# Set the ids to null where the platform chooses them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
