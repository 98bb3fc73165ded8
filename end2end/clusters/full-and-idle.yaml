# Enough nodes that a square of the heat map stands for several. Rack r1 has 3 full and 3 idle.
queues:
  - {name: batch}
nodes:
  - {name: full, count: 3, labels: {rack: r1}, resources: {cpu: 1}}
  - {name: idle, count: 3, labels: {rack: r1}, resources: {cpu: 1}}
  - {name: rest, count: 2994, labels: {rack: r2}, resources: {cpu: 1}}
applications:
  - id: fill
    queue: batch
    tasks:
      - {name: a, resources: {cpu: 1}, node: full-0}
      - {name: b, resources: {cpu: 1}, node: full-1}
      - {name: c, resources: {cpu: 1}, node: full-2}
