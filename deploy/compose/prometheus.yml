global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: morphgrid-coordinator
    authorization:
      credentials_file: /run/secrets/viewer/token
    static_configs:
      - targets: ["coordinator-1:7701", "coordinator-2:7701"]

  - job_name: morphgrid-worker
    authorization:
      credentials_file: /run/secrets/worker-viewer/token
    dns_sd_configs:
      - {names: [workers], type: A, port: 7701, refresh_interval: 5s}
