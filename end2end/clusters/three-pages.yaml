nodes:
  - {name: east, count: 110, labels: {zone: east}, resources: {cpu: 2}}
  - {name: west, count: 10, labels: {zone: west}, resources: {cpu: 4}}
