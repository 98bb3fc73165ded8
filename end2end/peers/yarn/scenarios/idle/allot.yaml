# The same cluster, for Allot to schedule.
partitions:
  - { name: gpu }
queues:
  - { name: research, access: [gpu] }
nodes:
  - { name: "worker-0:8041", resources: { cpu: 16, memory: 32Gi } }
  - { name: "worker-1:8041", resources: { cpu: 16, memory: 32Gi } }
  - { name: "worker-2:8041", resources: { cpu: 16, memory: 32Gi } }
  - { name: "worker-3:8041", resources: { cpu: 16, memory: 32Gi } }
