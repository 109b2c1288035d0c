# Prometheus rules for a morphgrid cluster. The scrape jobs must have `morphgrid` in their names.
# Several clusters are told apart by `namespace`, where the scrape adds one.
groups:
  - name: morphgrid
    rules:
      - alert: MorphgridNoLeader
        expr: sum by (namespace) (morphgrid_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No coordinator leads
          description: Every campaign waits. See whether etcd has a quorum; the coordinators' logs give the reason.

      - alert: MorphgridTargetDown
        expr: up{job=~".*morphgrid.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The process is down, or refuses the scrape's token.

      - alert: MorphgridStoreDown
        expr: morphgrid_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Progress cannot be stored
          description: No new work is handed out until the store works again. `morphgrid status ID` gives the error.

      - alert: MorphgridCommitsSlow
        expr: histogram_quantile(0.9, sum by (namespace, le) (rate(morphgrid_commit_duration_seconds_bucket[10m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Storing progress is slow
          description: etcd or the blob store is overloaded. At 5 s a commit, campaigns pause.

      - alert: MorphgridPoolHasNoWorkers
        expr: morphgrid_wanted_workers > 0 and morphgrid_workers == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Work is queued for the pool {{ $labels.pool }}, which has no worker"
          description: Its workers cannot be scheduled, cannot join, or are not being scaled up.

      - alert: MorphgridCampaignUnplaceable
        expr: morphgrid_unplaceable_campaigns > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A campaign needs what no pool offers
          description: "`morphgrid status ID` says what it lacks."

      - alert: MorphgridTasksRetried
        expr: |
          sum by (namespace) (rate(morphgrid_task_retries_total{reason!="slow"}[10m]))
            > 0.1 * (
              sum by (namespace) (rate(morphgrid_shard_duration_seconds_count[10m]))
                or 0 * sum by (namespace) (morphgrid_leader)
            )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of the tasks have to run again
          description: Workers are dying or failing, as from a lack of memory or disk. Results stay right, but come late.

      - alert: MorphgridWorkSetAside
        expr: morphgrid_campaign_set_aside > 0 and morphgrid_campaign_progress_ratio < 1 and changes(morphgrid_campaign_progress_ratio[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Some work of the campaign {{ $labels.campaign }} keeps ending workers"
          description: It has been set aside, so the campaign will exit 3. `morphgrid report ID` names it.

      - alert: MorphgridWebhookDropped
        expr: increase(morphgrid_webhook_notices_total{outcome="dropped"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: The webhook was not told of a finding or an end
          description: It refused the notice, or could not be reached for an hour. The leader's log says which.
