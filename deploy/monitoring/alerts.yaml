# These expect job="teachloop" on every target. docs/operations.md says what to do about each.
groups:
  - name: teachloop
    rules:
      - alert: TeachloopReplicaDown
        expr: up{job="teachloop"} == 0
        for: 2m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.instance }} is not answering." }

      - alert: TeachloopServiceMissing
        expr: |
          absent(teachloop_rpc_requests_total{service="gateway"}) or
          absent(teachloop_rpc_requests_total{service="learner"}) or
          absent(teachloop_rpc_requests_total{service="teacher"}) or
          absent(teachloop_rpc_requests_total{service="logger"})
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "No {{ $labels.service }} is running." }

      - alert: TeachloopCallsFailing
        expr: |
          sum(rate(teachloop_rpc_requests_total{service="gateway", code=~"INTERNAL|UNAVAILABLE"}[5m]))
            / sum(rate(teachloop_rpc_requests_total{service="gateway"}[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: More than 1% of calls fail. }

      - alert: TeachloopSheddingLoad
        expr: sum(rate(teachloop_rpc_requests_total{service="gateway", code="RESOURCE_EXHAUSTED"}[5m])) > 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: The gateway is turning calls away. }

      - alert: TeachloopActionsSlow
        expr: |
          histogram_quantile(0.99, sum by (le) (
            rate(teachloop_rpc_duration_seconds_bucket{service="gateway", method="Act"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: More than 1% of actions take over a second. }

      - alert: TeachloopLogNotWritable
        expr: sum(increase(teachloop_log_failed_commits_total[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations: { summary: The log's database is down or its disk is full. }

      - alert: TeachloopRelayBehind
        expr: min(teachloop_relay_backlog_age_seconds) > 120
        for: 3m
        labels: { severity: warning }
        annotations: { summary: Events are waiting for Kafka. }

      - alert: TeachloopImportsWaiting
        expr: sum(teachloop_import_queue) > 4
        for: 30m
        labels: { severity: warning }
        annotations: { summary: Imports are queueing. }
