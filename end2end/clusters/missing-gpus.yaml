queues:
  - {name: team}
nodes:
  - {name: eight, resources: {cpu: 8, nvidia.com/gpu: 8}}
  - {name: unlisted, resources: {cpu: 8}}
  - {name: zero, resources: {cpu: 8, nvidia.com/gpu: 0}}
applications:
  - {id: job, queue: team, tasks: [{resources: {nvidia.com/gpu: 2}, node: eight}]}
