# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a stale source fires once for two replicas, and a short failure never
    interval: 1m
    input_series:
      - {series: 'allot_source_stale{cluster="prod",instance="a"}', values: 1+0x10}
      - {series: 'allot_source_stale{cluster="prod",instance="b"}', values: 1+0x10}
      - {series: 'allot_source_stale{cluster="test"}', values: 0+0x7 1 1 1}
    alert_rule_test:
      - eval_time: 10m
        alertname: AllotSourceStale
        exp_alerts:
          - exp_labels: {cluster: prod, severity: warning}
            exp_annotations:
              summary: Allot's figures for prod are out of date.
              description: Its source cannot be read, or its store written. `allot clusters` gives the cause.

  - name: only a queue that has a guarantee, is below it and waits is starved
    interval: 1m
    input_series:
      - {series: 'allot_queue_partition_used{cluster="c",queue="starved",partition="gpu",leaf="true",resource="gpu"}', values: 2+0x20}
      - {series: 'allot_queue_partition_guaranteed{cluster="c",queue="starved",partition="gpu",leaf="true",resource="gpu"}', values: 8+0x20}
      - {series: 'allot_queue_partition_pending{cluster="c",queue="starved",partition="gpu",leaf="true",resource="gpu"}', values: 4+0x20}
      - {series: 'allot_queue_partition_used{cluster="c",queue="content",partition="gpu",leaf="true",resource="gpu"}', values: 2+0x20}
      - {series: 'allot_queue_partition_guaranteed{cluster="c",queue="content",partition="gpu",leaf="true",resource="gpu"}', values: 8+0x20}
      - {series: 'allot_queue_partition_pending{cluster="c",queue="content",partition="gpu",leaf="true",resource="gpu"}', values: 0+0x20}
      - {series: 'allot_queue_partition_used{cluster="c",queue="served",partition="gpu",leaf="true",resource="gpu"}', values: 8+0x20}
      - {series: 'allot_queue_partition_guaranteed{cluster="c",queue="served",partition="gpu",leaf="true",resource="gpu"}', values: 8+0x20}
      - {series: 'allot_queue_partition_pending{cluster="c",queue="served",partition="gpu",leaf="true",resource="gpu"}', values: 4+0x20}
      - {series: 'allot_queue_partition_used{cluster="c",queue="unpromised",partition="gpu",leaf="true",resource="gpu"}', values: 0+0x20}
      - {series: 'allot_queue_partition_guaranteed{cluster="c",queue="unpromised",partition="gpu",leaf="true",resource="gpu"}', values: 0+0x20}
      - {series: 'allot_queue_partition_pending{cluster="c",queue="unpromised",partition="gpu",leaf="true",resource="gpu"}', values: 4+0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: AllotQueueStarved
        exp_alerts:
          - exp_labels: {cluster: c, queue: starved, partition: gpu, resource: gpu, severity: warning}
            exp_annotations:
              summary: starved waits for gpu on gpu, with 25% of its guarantee.
              description: "`allot why` shows what holds its work back."

  - name: work that only waits is no alert
    interval: 1m
    input_series:
      - {series: 'allot_bottleneck_applications{cluster="c",verdict="never",code="tooLarge"}', values: 3+0x20}
      - {series: 'allot_bottleneck_applications{cluster="c",verdict="waits",code="noRoom"}', values: 9+0x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: AllotWorkCanNeverRun
        exp_alerts:
          - exp_labels: {cluster: c, code: tooLarge, severity: warning}
            exp_annotations:
              summary: "Applications on c that can never run (tooLarge): 3."
              description: They would wait even on an empty cluster. `allot why` lists them.
