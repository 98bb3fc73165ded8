# Queues that treat users differently.
queues:
  - name: open
    userLimit: {max: {cpu: 4}}
  - name: lab
    acl: {groups: [scientists]}
  - name: vault
    acl: {users: [bo]}

nodes:
  - {name: n, count: 2, resources: {cpu: 16, memory: 128Gi}}

applications:
  - id: first # all that ann may hold there
    queue: open
    user: ann
    tasks: [{resources: {cpu: 4}, node: n-0}]
