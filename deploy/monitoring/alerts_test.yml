# For `promtool test rules`. Each alert has series on which it fires, and series on which it must not.
rule_files: [alerts.yml]
tests:
  - name: a failover is quiet, and a lasting lack of a leader is not
    interval: 1m
    input_series:
      - {series: 'morphgrid_leader{namespace="a",instance="0"}', values: 1 1 0x10}
      - {series: 'morphgrid_leader{namespace="a",instance="1"}', values: 0 0 0 1x9}
      - {series: 'morphgrid_leader{namespace="b",instance="0"}', values: 1 1 0x10}
    promql_expr_test:
      - expr: &firing count by (alertname, namespace) (ALERTS{alertstate="firing"})
        eval_time: 3m
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="MorphgridNoLeader",namespace="b"}', value: 1}]

  - name: only our own targets count as down
    interval: 1m
    input_series:
      - {series: 'up{job="morphgrid-workers",namespace="a"}', values: 0x10}
      - {series: 'up{job="morphgrid-workers",namespace="b"}', values: 0 0 1x8}
      - {series: 'up{job="other",namespace="c"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="MorphgridTargetDown",namespace="a"}', value: 1}]

  - name: a store that is down, one that is slow, and one that is neither
    interval: 1m
    input_series:
      - {series: 'morphgrid_store_up{namespace="a"}', values: 0x30}
      - {series: 'morphgrid_store_up{namespace="c"}', values: 1x29 0}
      - {series: 'morphgrid_commit_duration_seconds_bucket{namespace="b",le="2.5"}', values: 0+5x30}
      - {series: 'morphgrid_commit_duration_seconds_bucket{namespace="b",le="5"}', values: 0+10x30}
      - {series: 'morphgrid_commit_duration_seconds_bucket{namespace="b",le="+Inf"}', values: 0+10x30}
      - {series: 'morphgrid_commit_duration_seconds_bucket{namespace="c",le="2.5"}', values: 0+99x30}
      - {series: 'morphgrid_commit_duration_seconds_bucket{namespace="c",le="5"}', values: 0+100x30}
      - {series: 'morphgrid_commit_duration_seconds_bucket{namespace="c",le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="MorphgridStoreDown",namespace="a"}', value: 1}
          - {labels: '{alertname="MorphgridCommitsSlow",namespace="b"}', value: 1}

  - name: a pool may be empty while it has no work, and while it starts
    interval: 1m
    input_series:
      - {series: 'morphgrid_wanted_workers{pool="idle"}', values: 0x20}
      - {series: 'morphgrid_workers{pool="idle"}', values: 0x20}
      - {series: 'morphgrid_wanted_workers{pool="cpu"}', values: 4x20}
      - {series: 'morphgrid_workers{pool="cpu"}', values: 0x5 1x14}
      - {series: 'morphgrid_wanted_workers{pool="gpu"}', values: 1x20}
      - {series: 'morphgrid_workers{pool="gpu"}', values: 0x20}
    alert_rule_test:
      - alertname: MorphgridPoolHasNoWorkers
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, pool: gpu}
            exp_annotations:
              summary: Work is queued for the pool gpu, which has no worker
              description: Its workers cannot be scheduled, cannot join, or are not being scaled up.

  - name: a campaign that fits no pool
    interval: 1m
    input_series:
      - {series: 'morphgrid_unplaceable_campaigns{namespace="a"}', values: 1x20}
      - {series: 'morphgrid_unplaceable_campaigns{namespace="b"}', values: 1x10 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples: [{labels: '{alertname="MorphgridCampaignUnplaceable",namespace="a"}', value: 1}]

  - name: retries count against shards, even where none is ever done, and second copies do not count
    interval: 1m
    input_series:
      - {series: 'morphgrid_task_retries_total{namespace="a",reason="worker_lost"}', values: 0+20x30}
      - {series: 'morphgrid_shard_duration_seconds_count{namespace="a"}', values: 0+100x30}
      - {series: 'morphgrid_task_retries_total{namespace="b",reason="failed"}', values: 0+1x30}
      - {series: 'morphgrid_leader{namespace="b"}', values: 1x30}
      - {series: 'morphgrid_task_retries_total{namespace="c",reason="failed"}', values: 0+5x30}
      - {series: 'morphgrid_task_retries_total{namespace="c",reason="slow"}', values: 0+50x30}
      - {series: 'morphgrid_shard_duration_seconds_count{namespace="c"}', values: 0+100x30}
      - {series: 'morphgrid_leader{namespace="c"}', values: 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="MorphgridTasksRetried",namespace="a"}', value: 1}
          - {labels: '{alertname="MorphgridTasksRetried",namespace="b"}', value: 1}

  - name: work that is set aside matters while its campaign goes on
    interval: 1m
    input_series:
      - {series: 'morphgrid_campaign_set_aside{namespace="a"}', values: 0x5 1x25}
      - {series: 'morphgrid_campaign_progress_ratio{namespace="a"}', values: 0+0.01x30}
      - {series: 'morphgrid_campaign_set_aside{namespace="b"}', values: 1x30}
      - {series: 'morphgrid_campaign_progress_ratio{namespace="b"}', values: 0.5x30}
      - {series: 'morphgrid_campaign_set_aside{namespace="c"}', values: 0x30}
      - {series: 'morphgrid_campaign_progress_ratio{namespace="c"}', values: 0+0.01x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="MorphgridWorkSetAside",namespace="a"}', value: 1}]

  - name: a notice that is dropped, and one that is only tried again
    interval: 1m
    input_series:
      - {series: 'morphgrid_webhook_notices_total{namespace="a",outcome="dropped"}', values: 0x5 1x90}
      - {series: 'morphgrid_webhook_notices_total{namespace="b",outcome="retried"}', values: 0+1x90}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="MorphgridWebhookDropped",namespace="a"}', value: 1}]
      - expr: *firing
        eval_time: 90m
