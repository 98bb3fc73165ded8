# Each sum of these sizes is different, so a total tells which nodes are in it.
nodes:
  - {name: n1, labels: {gpu: t4}, resources: {cpu: 1}}
  - {name: n2, labels: {gpu: a100}, resources: {cpu: 2}}
  - {name: n3, resources: {cpu: 4}}
