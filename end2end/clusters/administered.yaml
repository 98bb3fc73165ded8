# For `serve --schedule`. Nothing here changes until an admin changes it. `train` waits for more
# of `gpu`, which the spare nodes would give it.
partitions:
  - {name: gpu, selector: pool=gpu, reserveAfter: never, preemptAfter: never}

queues:
  - name: research
    max: {cpu: 100}
    defaults: {tolerations: [spot]}
    partitions:
      gpu: {guaranteed: 50%, max: 100%}
  - {name: web, access: []}

nodes:
  - {name: gpu, count: 2, labels: {pool: gpu}, resources: &size {cpu: 8, nvidia.com/gpu: 2}}
  - {name: spare, count: 2, labels: {pool: spare, zone: a}, resources: *size}
  - {name: plain, labels: {zone: a}, resources: {cpu: 8}}

applications:
  - {id: train, queue: research, partition: gpu, tasks: [{count: 6, resources: {nvidia.com/gpu: 1}}]}
