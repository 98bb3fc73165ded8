partitions: [{name: even}, {name: odd}]
queues: [{name: work}, {name: counted}]
nodes:
  - {name: worker, count: 4, labels: {pool: work}, resources: {cpu: 16}}
  - {name: moved, count: 6, labels: {pool: moved}, resources: {cpu: 1}}
