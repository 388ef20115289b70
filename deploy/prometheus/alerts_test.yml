# promtool test rules alerts_test.yml
# Each alert must fire for one series, and not for those that only come close.
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="yodel",instance="bad"}', values: 0x20 }
      - { series: 'up{job="yodel",instance="good"}', values: 1x20 }
      - { series: 'up{job="other",instance="good"}', values: 0x20 }
    alert_rule_test:
      - alertname: YodelDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: "bad", job: "yodel" }
            exp_annotations:
              summary: bad does not answer
              description: Run yodelctl status, and read the log.

  - interval: 1m
    input_series:
      - { series: 'yodel_worker_stuck{instance="bad",worker="1"}', values: 1x20 }
      - { series: 'yodel_worker_stuck{instance="bad",worker="0"}', values: 0x20 }
    alert_rule_test:
      - alertname: YodelWorkerStuck
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: "bad", worker: "1" }
            exp_annotations:
              summary: Worker 1 of bad is stuck
              description: Look for another task on its CPU, or restart yodeld.

  - interval: 1m
    input_series:
      - { series: 'yodel_fallback{instance="bad"}', values: 1x20 }
      - { series: 'yodel_fallback{instance="good"}', values: 0x20 }
    alert_rule_test:
      - alertname: YodelFellBack
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is not in its configured mode
              description: yodelctl status gives the reason.

  - interval: 1m
    input_series:
      - { series: 'yodel_cluster_configured{instance="bad"}', values: 1x20 }
      - { series: 'yodel_cluster_up{instance="bad"}', values: 0x20 }
      - { series: 'yodel_cluster_configured{instance="good"}', values: 1x20 }
      - { series: 'yodel_cluster_up{instance="good"}', values: 1x20 }
      - { series: 'yodel_cluster_configured{instance="alone"}', values: 0x20 }
      - { series: 'yodel_cluster_up{instance="alone"}', values: 0x20 }
    alert_rule_test:
      - alertname: YodelClusterLinkDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: "bad" }
            exp_annotations:
              summary: bad cannot serve shared rooms
              description: yodelctl status gives the reason.

  - interval: 1m
    input_series:
      - { series: 'yodel_cluster_lag_seconds{instance="bad"}', values: 2x20 }
      - { series: 'yodel_cluster_lag_seconds{instance="good"}', values: 0.9x20 }
      - { series: 'yodel_cluster_lag_records{instance="good"}', values: 9000x20 }
    alert_rule_test:
      - alertname: YodelClusterLagging
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is behind its shared rooms
              description: Find the busiest rooms with yodelctl top, or move members to other nodes.

  - interval: 1m
    input_series:
      - { series: 'yodel_worker_busy_seconds_total{instance="bad",worker="0"}', values: 0+54x20 }
      - { series: 'yodel_worker_busy_seconds_total{instance="bad",worker="1"}', values: 0+48x20 }
    alert_rule_test:
      - alertname: YodelWorkerSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad", worker: "0" }
            exp_annotations:
              summary: Worker 0 of bad has little time to spare
              description: Find the busiest rooms with yodelctl top, or raise server.workers.

  - interval: 1m
    input_series:
      - { series: 'yodel_delivery_seconds_bucket{instance="bad",le="0.008192"}', values: 0+980x20 }
      - { series: 'yodel_delivery_seconds_bucket{instance="bad",le="0.016384"}', values: 0+1000x20 }
      - { series: 'yodel_delivery_seconds_bucket{instance="bad",le="+Inf"}', values: 0+1000x20 }
      - { series: 'yodel_delivery_seconds_bucket{instance="good",le="0.008192"}', values: 0+995x20 }
      - { series: 'yodel_delivery_seconds_bucket{instance="good",le="0.016384"}', values: 0+1000x20 }
      - { series: 'yodel_delivery_seconds_bucket{instance="good",le="+Inf"}', values: 0+1000x20 }
    alert_rule_test:
      - alertname: YodelDeliverySlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: The p99 of deliveries on bad is over 10 ms
              description: yodelctl trace shows where the time goes.

  - interval: 1m
    input_series:
      - { series: 'yodel_drops_total{instance="bad",reason="bypass_full"}', values: 0+5x20 }
      - { series: 'yodel_drops_total{instance="bad",reason="xdp_denied"}', values: 0+500x20 }
      - { series: 'yodel_drops_total{instance="good",reason="udp_receive"}', values: 9x20 }
    alert_rule_test:
      - alertname: YodelDroppingUnderLoad
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad", reason: "bypass_full" }
            exp_annotations:
              summary: bad keeps dropping for bypass_full
              description: A queue is full. counters.md says which.

  - interval: 1m
    input_series:
      - { series: 'yodel_closes_total{instance="bad",reason="slow"}', values: 0+1x20 }
      - { series: 'yodel_closes_total{instance="bad",reason="idle"}', values: 0+9x20 }
      - { series: 'yodel_closes_total{instance="good",reason="slow"}', values: 0x17 1x2 }
    alert_rule_test:
      - alertname: YodelCuttingOffMembers
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad", reason: "slow" }
            exp_annotations:
              summary: bad keeps closing members as slow
              description: They read too slowly for limits.backlog or limits.memory.

  - interval: 1m
    input_series:
      - { series: 'yodel_sessions_refused_total{instance="bad"}', values: 0x20 }
      - { series: 'yodel_refusals_total{instance="bad",reason="descriptors"}', values: 0+1x20 }
      - { series: 'yodel_sessions_refused_total{instance="good"}', values: 4x20 }
      - { series: 'yodel_refusals_total{instance="good",reason="descriptors"}', values: 0x20 }
    alert_rule_test:
      - alertname: YodelRefusingClients
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, instance: "bad" }
            exp_annotations:
              summary: bad turns clients away
              description: Raise limits.connections, or the limit on open files.

  - interval: 1m
    input_series:
      - { series: 'yodel_connections{instance="bad"}', values: 91x20 }
      - { series: 'yodel_limit_connections{instance="bad"}', values: 100x20 }
      - { series: 'yodel_connections{instance="good"}', values: 89x20 }
      - { series: 'yodel_limit_connections{instance="good"}', values: 100x20 }
    alert_rule_test:
      - alertname: YodelConnectionsNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is within 10% of limits.connections
              description: Raise the key, or move clients to another server.

  - interval: 1m
    input_series:
      - { series: 'yodel_rooms{instance="bad"}', values: 91x20 }
      - { series: 'yodel_limit_rooms{instance="bad"}', values: 100x20 }
      - { series: 'yodel_rooms{instance="good"}', values: 89x20 }
      - { series: 'yodel_limit_rooms{instance="good"}', values: 100x20 }
    alert_rule_test:
      - alertname: YodelRoomsNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is within 10% of limits.rooms
              description: Raise the key, or move clients to another server.

  - interval: 1m
    input_series:
      - { series: 'yodel_memberships{instance="bad"}', values: 91x20 }
      - { series: 'yodel_limit_memberships{instance="bad"}', values: 100x20 }
      - { series: 'yodel_memberships{instance="good"}', values: 89x20 }
      - { series: 'yodel_limit_memberships{instance="good"}', values: 100x20 }
    alert_rule_test:
      - alertname: YodelMembershipsNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is within 10% of limits.memberships
              description: Raise the key, or move clients to another server.

  - interval: 1m
    input_series:
      - { series: 'yodel_buffer_bytes{instance="bad"}', values: 91x20 }
      - { series: 'yodel_limit_buffer_bytes{instance="bad"}', values: 100x20 }
      - { series: 'yodel_buffer_bytes{instance="good"}', values: 89x20 }
      - { series: 'yodel_limit_buffer_bytes{instance="good"}', values: 100x20 }
    alert_rule_test:
      - alertname: YodelBuffersNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is within 10% of limits.memory
              description: Raise the key, or move clients to another server.

  - interval: 1m
    input_series:
      - { series: 'yodel_last_value_bytes{instance="bad"}', values: 91x20 }
      - { series: 'yodel_limit_last_value_bytes{instance="bad"}', values: 100x20 }
      - { series: 'yodel_last_value_bytes{instance="good"}', values: 89x20 }
      - { series: 'yodel_limit_last_value_bytes{instance="good"}', values: 100x20 }
    alert_rule_test:
      - alertname: YodelLastValuesNearLimit
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: bad is within 10% of history.last_memory
              description: Raise the key, or move clients to another server.

  - interval: 1m
    input_series:
      - { series: 'yodel_xdp_missed_total{instance="bad"}', values: 0+6x20 }
      - { series: 'yodel_xdp_steered_total{instance="bad"}', values: 0+100x20 }
      - { series: 'yodel_xdp_missed_total{instance="good"}', values: 0+4x20 }
      - { series: 'yodel_xdp_steered_total{instance="good"}', values: 0+100x20 }
    alert_rule_test:
      - alertname: YodelBypassMissed
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: "bad" }
            exp_annotations:
              summary: Datagrams on bad miss the bypass
              description: Run yodelctl doctor on the interface.
