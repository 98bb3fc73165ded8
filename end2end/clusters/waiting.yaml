# Work that waits for several reasons, of which none passes by itself.
partitions:
  - {name: default, preemptAfter: 30s}
  - {name: gpu, selector: accelerator}

queues:
  - name: research
    defaultPartition: gpu
    partitions:
      gpu: {max: {nvidia.com/gpu: 8}}
    queues:
      - {name: vision, defaultPartition: gpu}
      - {name: speech, defaultPartition: gpu}
  - name: web
    partitions:
      default: {guaranteed: {cpu: 16}}
  - name: batch

nodes:
  - name: a100
    count: 2
    labels: {zone: a, accelerator: a100}
    resources: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}
  - name: t4
    labels: {zone: b, accelerator: t4}
    resources: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 4}
    taints: ["spot=true:NoSchedule"]
  - {name: small, count: 2, labels: {zone: a}, resources: {cpu: 16, memory: 64Gi}}
  - {name: spare, state: cordoned, labels: {zone: b}, resources: {cpu: 8, memory: 32Gi}}

applications:
  - id: segmenter
    queue: research.vision
    tasks: [{count: 3, resources: {cpu: 4, nvidia.com/gpu: 2}, node: a100-0}]
  - id: detector # 2 GPU past the max of research
    queue: research.vision
    user: bo
    tasks: [{resources: {cpu: 4, nvidia.com/gpu: 4}, selector: accelerator=a100}]
  - id: typo
    queue: research.speech
    tasks: [{count: 2, resources: {nvidia.com/gpu: 1}, selector: accelerator=a1000}]
  - id: crunch # leaves 4 CPU on each node of default
    queue: batch
    tasks:
      - {name: left, count: 3, resources: {cpu: 4}, node: small-0}
      - {name: right, count: 3, resources: {cpu: 4}, node: small-1}
  - id: wide
    queue: batch
    tasks: [{resources: {cpu: 6}}]
