scheduling: {preemptAfter: 0s}
partitions:
  - {name: gpu, selector: gpu}
queues:
  - {name: owner, partitions: {gpu: {guaranteed: 100%}}}
  - {name: guest, max: {cpu: 16}}
nodes:
  - {name: g1, labels: {gpu: t4}, resources: {cpu: 8, nvidia.com/gpu: 1}}
  - {name: c1, labels: {zone: a}, resources: {cpu: 4}}
  - {name: c2, labels: {zone: b}, resources: {cpu: 4}}
