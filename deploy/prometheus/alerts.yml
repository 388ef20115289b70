# The thresholds are starting points: set YodelDeliverySlow's from what you promise your users.
groups:
  - name: yodel
    rules:
      - alert: YodelDown
        expr: up{job="yodel"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Run yodelctl status, and read the log.

      - alert: YodelWorkerStuck
        expr: yodel_worker_stuck == 1
        labels: { severity: critical }
        annotations:
          summary: "Worker {{ $labels.worker }} of {{ $labels.instance }} is stuck"
          description: Look for another task on its CPU, or restart yodeld.

      - alert: YodelFellBack
        expr: yodel_fallback == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is not in its configured mode"
          description: yodelctl status gives the reason.

      - alert: YodelClusterLinkDown
        expr: yodel_cluster_up < yodel_cluster_configured
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot serve shared rooms"
          description: yodelctl status gives the reason.

      - alert: YodelClusterLagging
        expr: yodel_cluster_lag_seconds > 1 or yodel_cluster_lag_records > 10000
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is behind its shared rooms"
          description: Find the busiest rooms with yodelctl top, or move members to other nodes.

      - alert: YodelWorkerSaturated
        expr: rate(yodel_worker_busy_seconds_total[5m]) > 0.85
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Worker {{ $labels.worker }} of {{ $labels.instance }} has little time to spare"
          description: Find the busiest rooms with yodelctl top, or raise server.workers.

      - alert: YodelDeliverySlow
        expr: histogram_quantile(0.99, rate(yodel_delivery_seconds_bucket[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The p99 of deliveries on {{ $labels.instance }} is over 10 ms"
          description: yodelctl trace shows where the time goes.

      - alert: YodelDroppingUnderLoad
        expr: rate(yodel_drops_total{reason=~".+_full|udp_receive|device_missed|datagram_no_credit|dtls_busy"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps dropping for {{ $labels.reason }}"
          description: A queue is full. counters.md says which.

      - alert: YodelCuttingOffMembers
        expr: rate(yodel_closes_total{reason=~"slow|memory"}[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps closing members as {{ $labels.reason }}"
          description: They read too slowly for limits.backlog or limits.memory.

      - alert: YodelRefusingClients
        expr: rate(yodel_sessions_refused_total[5m]) + ignoring (reason) rate(yodel_refusals_total{reason="descriptors"}[5m]) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} turns clients away"
          description: Raise limits.connections, or the limit on open files.

      - alert: YodelConnectionsNearLimit
        expr: yodel_connections > 0.9 * yodel_limit_connections
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is within 10% of limits.connections"
          description: Raise the key, or move clients to another server.

      - alert: YodelRoomsNearLimit
        expr: yodel_rooms > 0.9 * yodel_limit_rooms
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is within 10% of limits.rooms"
          description: Raise the key, or move clients to another server.

      - alert: YodelMembershipsNearLimit
        expr: yodel_memberships > 0.9 * yodel_limit_memberships
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is within 10% of limits.memberships"
          description: Raise the key, or move clients to another server.

      - alert: YodelBuffersNearLimit
        expr: yodel_buffer_bytes > 0.9 * yodel_limit_buffer_bytes
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is within 10% of limits.memory"
          description: Raise the key, or move clients to another server.

      - alert: YodelLastValuesNearLimit
        expr: yodel_last_value_bytes > 0.9 * yodel_limit_last_value_bytes
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is within 10% of history.last_memory"
          description: Raise the key, or move clients to another server.

      - alert: YodelBypassMissed
        expr: rate(yodel_xdp_missed_total[5m]) > 0.05 * rate(yodel_xdp_steered_total[5m])
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Datagrams on {{ $labels.instance }} miss the bypass"
          description: Run yodelctl doctor on the interface.
