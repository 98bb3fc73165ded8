# Ready capacity: 144 CPU, 832 GiB and 20 GPU, of which 30 CPU, 112 GiB and 9 GPU are requested.
partitions:
  - {name: gpu, selector: "accelerator in (a100,t4)"}

queues:
  - name: research
    partitions:
      gpu: {guaranteed: {nvidia.com/gpu: 8}, max: {nvidia.com/gpu: 12}}
    queues:
      - {name: vision, defaultPartition: gpu, maxApplications: 20} # held back by its parent's max
      - name: speech # held back by its own
        defaultPartition: gpu
        partitions:
          gpu: {max: {nvidia.com/gpu: 4}}
  - {name: web, access: []} # unlimited
  - {name: legacy, max: 0} # closed

nodes:
  - name: a100
    count: 2
    labels: {zone: a, accelerator: a100, example.com/pool: training}
    resources: {cpu: 32, memory: 256Gi, nvidia.com/gpu: 8}
  - name: t4
    labels: {zone: b, accelerator: t4}
    resources: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 4}
    taints: ["spot=true:NoSchedule"]
  - name: small
    count: 2
    labels: {zone: a, example.com/pool: batch}
    resources: {cpu: 16, memory: 64Gi}
  - name: large
    labels: {zone: b, example.com/pool: ""}
    resources: {cpu: 32, memory: 128Gi}
  - name: spare
    state: cordoned
    labels: {zone: b}
    resources: {cpu: 8, memory: 32Gi}

applications:
  - id: segmenter
    queue: research.vision
    user: ana
    tasks:
      - {name: worker, count: 3, resources: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 2}, node: a100-0}
  - id: detector # waits
    queue: research.vision
    user: bo
    tasks:
      - name: worker
        count: 2
        resources: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 4}
        selector: accelerator=a100
  - id: transcribe
    queue: research.speech
    user: chi
    tasks:
      - name: decoder
        count: 3
        resources: {cpu: 2, memory: 8Gi, nvidia.com/gpu: 1}
        tolerations: [spot]
        node: t4
  - id: storefront
    queue: web
    user: deploy
    tasks:
      - {name: api, count: 4, resources: {cpu: 2, memory: 8Gi}, node: small-0}
  - id: report
    queue: legacy
    user: cron
    tasks:
      - {name: job, resources: {cpu: 4, memory: 8Gi}, node: small-0}
