# 2 CPU are 50% of the guarantee, 25% of the max and 12.5% of the pool.
queues:
  - {name: team, guaranteed: {cpu: 4}, max: {cpu: 8}}
nodes:
  - {name: pool, resources: {cpu: 16}}
applications:
  - {id: job, queue: team, tasks: [{resources: {cpu: 2}, node: pool}]}
