# A small research cluster. Try: allot queues --file examples/allot.yaml
# contention.yaml, beside it, is one to simulate.
scheduling: {preemptAfter: 2m}

placement: # for applications that name no queue
  - {users: [deploy], queue: web}
  - {queue: "research.{project}"} # by the tag `project`

partitions:
  - {name: gpu, selector: "accelerator in (a100,t4)", packing: pack}

queues:
  - name: research
    max: {cpu: 400}
    partitions:
      default: {guaranteed: 40%, max: 80%}
      gpu: {guaranteed: {nvidia.com/gpu: 24}, max: 80%}
    queues:
      - name: vision
        defaultPartition: gpu
        maxApplications: 20
        ordering: fair
        userLimit: {minimumPercent: 25}
        partitions:
          gpu: {guaranteed: 3w}
      - name: speech
        defaults: {preferred: accelerator=t4, tolerations: [spot]}
        defaultPartition: gpu
        partitions:
          gpu: {guaranteed: 1w, max: {nvidia.com/gpu: 8}}
  - name: web
    access: [] # only `default`
    partitions:
      default: {guaranteed: 50%}
  - name: legacy
    max: 0 # closed: it keeps what runs, and starts nothing

nodes:
  - name: general
    count: 6
    labels: {node.kubernetes.io/instance-type: m6i.8xlarge, zone: a}
    resources: {cpu: 32, memory: 128Gi}
  - name: a100
    count: 4
    labels: {node.kubernetes.io/instance-type: p4d.24xlarge, zone: a, accelerator: a100}
    resources: {cpu: 96, memory: 1152Gi, nvidia.com/gpu: 8}
  - name: t4
    count: 2
    labels: {node.kubernetes.io/instance-type: g4dn.12xlarge, zone: b, accelerator: t4}
    resources: {cpu: 48, memory: 192Gi, nvidia.com/gpu: 4}
    taints: ["spot=true:NoSchedule"]
  - name: spare
    state: cordoned
    labels: {node.kubernetes.io/instance-type: m6i.2xlarge, zone: b}
    resources: {cpu: 8, memory: 32Gi}

applications:
  - id: storefront
    queue: web
    user: deploy
    tasks:
      - {name: api, count: 6, resources: &api {cpu: 4, memory: 12Gi}, node: general-0}
      - {name: api, count: 6, resources: *api, node: general-1}
  - id: nightly-report
    queue: legacy
    user: cron
    tasks:
      - {resources: {cpu: 2, memory: 8Gi}, node: spare}
  - id: segmenter
    queue: research.vision
    user: ana
    tasks:
      - {name: worker, resources: &worker {cpu: 64, memory: 768Gi, nvidia.com/gpu: 8}, node: a100-0}
      - {name: worker, resources: *worker, node: a100-1}
  - id: detector
    user: bo
    tags: {project: vision}
    gang: true
    within: zone
    tasks:
      - {name: worker, count: 3, resources: *worker, selector: "accelerator=a100", duration: 6h}
  - id: transcribe
    queue: research.speech
    user: chi
    tasks:
      - count: 3
        resources: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
        tolerations: [spot]
        node: t4-0
