# For `serve --schedule`. Each partition stages one thing, which comes about in a second and stays.
partitions:
  - {name: default, reserveAfter: 1s, preemptAfter: never}
  - {name: gpu, selector: accelerator, packing: pack, reserveAfter: never, preemptAfter: 1s}
  - {name: spare, selector: pool=spare, exclusive: false}
  - {name: wide, selector: pool=wide}

queues:
  - name: prod
    partitions:
      gpu: {guaranteed: {nvidia.com/gpu: 2}}
  - name: batch
  - name: teaching
    access: [wide]
    defaultPartition: wide
    ordering: fair
    max: {cpu: 100}
    maxApplicationsPerUser: 3
    defaults: {selector: pool=wide, preferred: zone=a, tolerations: [spot]}
    partitions:
      wide:
        guaranteed: {cpu: 40}
        driverShare: 10%
        userLimit: {max: {cpu: 16}, minimumPercent: 25, factor: 2}
  - {name: users, template: {maxApplications: 5}}
  - {name: retired, state: stopped}

nodes:
  - {name: plain, resources: {cpu: 8, memory: 32Gi}}
  - {name: a100, labels: {accelerator: a100}, resources: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 4}}
  - {name: lender, labels: {pool: spare}, resources: {cpu: 4, memory: 16Gi}}
  - {name: wide, count: 5, labels: {pool: wide, zone: a}, resources: {cpu: 64, memory: 256Gi}}
  - {name: spot, labels: {pool: wide, zone: b}, taints: ["spot:NoSchedule"], resources: {cpu: 8}}

applications:
  - {id: steady, queue: batch, tasks: [{count: 3, resources: {cpu: 2}, node: plain}]}
  - {id: big, queue: batch, tasks: [{resources: {cpu: 8}}]} # reserves `plain`
  - {id: guest, queue: batch, tasks: [{name: visitor, resources: {cpu: 2}, node: lender}]} # borrows
  - {id: hog, queue: batch, partition: gpu, tasks: [{count: 4, resources: {nvidia.com/gpu: 1}, node: a100}]}
  - {id: urgent, queue: prod, partition: gpu, tasks: [{resources: {nvidia.com/gpu: 2}}]} # preempts
  - {id: swarm, queue: batch, partition: wide, tasks: [{count: 200, resources: {cpu: 1}}]}
  - id: lab
    queue: teaching
    user: ana
    lease: 5h
    tasks:
      - {name: driver, driver: true, resources: {cpu: 1}}
      - {name: worker, count: 3, resources: {cpu: 3}, preferred: [{selector: zone=a, weight: 10}]}
