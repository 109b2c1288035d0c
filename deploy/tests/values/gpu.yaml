pools:
  cpu:
    replicas: 4
  a100:
    image: morphgrid:0.1.0-cuda
    cpus: 8
    memory: 32Gi
    gpus: 2
    labels: {model: a100, ssd: ""}
    drainSeconds: 100
    nodeSelector: {nvidia.com/gpu.product: A100}
    tolerations: [{key: spot, operator: Exists}]
    autoscaling: {enabled: true}
