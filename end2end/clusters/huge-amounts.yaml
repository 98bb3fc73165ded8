# 2^53 + 1 and 2^53 + 3 are the first odd integers that a JavaScript number cannot hold.
queues:
  - {name: team}
nodes:
  - {name: vast, resources: {example.com/token: 9007199254740995}}
applications:
  - {id: job, queue: team, tasks: [{resources: {example.com/token: 9007199254740993}, node: vast}]}
