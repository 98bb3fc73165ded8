# Alerts on Allot's /metrics. `max by` makes one alert of what several replicas report.
groups:
  - name: allot
    rules:
      - alert: AllotSourceStale
        expr: max by (cluster) (allot_source_stale) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Allot's figures for {{ $labels.cluster }} are out of date.
          description: Its source cannot be read, or its store written. `allot clusters` gives the cause.

      - alert: AllotQueueStarved
        expr: >-
          max by (cluster, queue, partition, resource) (
            allot_queue_partition_used{leaf="true"} / allot_queue_partition_guaranteed < 0.9
            and allot_queue_partition_pending > 0
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.queue }} waits for {{ $labels.resource }} on {{ $labels.partition }},
            with {{ $value | humanizePercentage }} of its guarantee.
          description: "`allot why` shows what holds its work back."

      - alert: AllotWorkCanNeverRun
        expr: max by (cluster, code) (allot_bottleneck_applications{verdict="never"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Applications on {{ $labels.cluster }} that can never run ({{ $labels.code }}): {{ $value }}."
          description: They would wait even on an empty cluster. `allot why` lists them.
