partitions:
  - {name: gpu, selector: gpu}
queues:
  - name: team
    max: {cpu: 40}
    partitions:
      gpu: {guaranteed: {nvidia.com/gpu: 4}}
    queues: [{name: a}, {name: b}]
  - {name: open, access: []}
  - {name: shut, max: 0}
nodes:
  - {name: n1, labels: {gpu: t4, example.com/pool: a, node.kubernetes.io/instance-type: g4}, resources: {cpu: 32, memory: 64Gi, nvidia.com/gpu: 4}}
  - {name: n2, labels: {gpu: a100, example.com/pool: a}, resources: {cpu: 64, memory: 128Gi, nvidia.com/gpu: 8}}
  - {name: n3, labels: {example.com/pool: ""}, resources: {cpu: 4500m, memory: 8Gi}}
  - {name: n4, state: cordoned, resources: {cpu: 8, memory: 16Gi}}
applications:
  - {id: ml/train, queue: team.a, user: ana, tasks: [{resources: {cpu: 10, nvidia.com/gpu: 2}, node: n2}]}
  - {id: ml/tune, queue: team.b, user: bo, tasks: [{resources: {cpu: 25}, node: n1}]}
  - {id: report, queue: open, tasks: [{resources: {cpu: 1}, node: n4}]}
  - {id: batch, queue: open, tasks: [{count: 3, resources: {cpu: 2}}]}
