# Every value that the other files leave alone, with text that YAML, Helm or Kubernetes might take for its own.
image: {repository: "registry.example:5000/team/morphgrid", tag: "1.0", pullPolicy: Always, pullSecrets: ["123"]}
logs: {format: text, level: debug}
coordinator:
  replicas: 3
  webhookSecret: webhook
  env: [{name: MORPHGRID_KEEP, value: 30d}]
  serviceAccountAnnotations: {example/role: "a: b"}
  nodeSelector: {stable: "true"}
  tolerations: [{operator: Exists}]
  affinity: &affinity
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]
  priorityClassName: system-cluster-critical
  podAnnotations: {note: "{{ .Release.Name }}\n---\n# text"}
  podLabels: {team: "1"}
  volumes: [{name: extra, emptyDir: {}}]
  volumeMounts: [{name: extra, mountPath: /extra}]
poolDefaults:
  cpus: 2
  autoscaling: {enabled: true}
pools:
  cpu: null
  "123":
    replicas: 0
    drainSeconds: 0
    disk: 1Ti
    autoscaling: {enabled: false}
    labels: {"odd\"#:": "$(POD_NAME){{.}}'"}
    resources: {requests: {cpu: 500m}, limits: {memory: 10Gi}}
    env: [{name: PIP_INDEX_URL, value: "https://index.example/simple"}]
    affinity: *affinity
    podAnnotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    podLabels: {app.kubernetes.io/component: coordinator}
    volumes: [{name: models, persistentVolumeClaim: {claimName: models}}]
    volumeMounts: [{name: models, mountPath: /models, readOnly: true}]
  burst:
    autoscaling: {minReplicas: 1}
etcd:
  endpoints: ["https://etcd.example:2379"]
  prefix: "/a b/$(POD_IP): #c"
  compaction: false
  caSecret: etcd-ca
  certificateSecret: etcd-client
  loginSecret: etcd-login
s3: {url: "s3://bucket/a b", region: somewhere-1, endpoint: "https://s3.example"}
tokens: {existingSecret: own-tokens}
tls: {enabled: true, existingSecret: own-tls}
service: {type: LoadBalancer, annotations: {example/internal: "true"}}
networkPolicy:
  clients: [{namespaceSelector: {matchLabels: {team: a}}}]
  workerInternet: false
  workerEgress: [{to: [{ipBlock: {cidr: 10.1.2.3/32}}], ports: [{port: 3141}]}]
monitoring: {serviceMonitor: true, labels: {release: prometheus}}
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
