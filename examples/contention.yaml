# Two teams contend for the same GPUs. Try: allot simulate --file examples/contention.yaml
partitions:
  - {name: gpu, selector: accelerator, exclusive: false} # lends idle room to `default` work

placement:
  - {queue: "users.{user}"}

queues:
  - name: research
    defaultPartition: gpu
    partitions:
      gpu: {guaranteed: 50%}
  - name: product
    defaultPartition: gpu
    partitions:
      gpu: {guaranteed: 50%}
  - name: users
    access: []
    template: {max: {cpu: 48}} # a queue for each user, made on demand

nodes:
  - {name: general, count: 2, resources: {cpu: 16}}
  - {name: a100, count: 2, labels: {accelerator: a100}, resources: {cpu: 48, nvidia.com/gpu: 8}}

applications:
  # It takes every GPU while nobody else wants one.
  - id: sweep
    queue: research
    tasks:
      - {count: 24, resources: {cpu: 4, nvidia.com/gpu: 1}, duration: 20m}
  # More than `default` holds, so the rest borrows idle cores on `gpu`.
  - id: build
    user: ana
    at: 1m
    tasks:
      - {count: 12, resources: {cpu: 4}, duration: 10m}
  # Below its guarantee, it preempts after 30 s.
  - id: train
    queue: product
    gang: true
    at: 5m
    tasks:
      - {count: 2, resources: {cpu: 16, nvidia.com/gpu: 4}, duration: 30m}
