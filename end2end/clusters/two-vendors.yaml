# Two vendors' GPUs, and two label keys that end alike.
queues:
  - {name: cuda}
  - {name: rocm}
nodes:
  - name: green
    count: 2
    labels: {model: a100, a.example.com/rack: r1, b.example.com/rack: left, state: new}
    resources: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 4}
  - name: red
    labels: {model: mi300, a.example.com/rack: r2, b.example.com/rack: left, state: old}
    resources: {cpu: 8, memory: 32Gi, amd.com/gpu: 8}
applications:
  - id: train
    queue: cuda
    tasks: [{name: worker, resources: {cpu: 1, nvidia.com/gpu: 3}, node: green-0}]
  - id: serve
    queue: rocm
    tasks: [{name: worker, resources: {cpu: 1, amd.com/gpu: 5}, node: red}]
