scheduling:
  packing: pack
  spareAccelerators: false
  reserveAfter: 1m30s
  preemptAfter: never
partitions:
  - name: gpu
    selector: "accelerator in (a100,t4)"
    exclusive: false
    packing: spread
  - name: spare
queues:
  - name: research
    guaranteed: 40%
    max:
      cpu: 1500m
      memory: 8Gi
      nvidia.com/gpu: 12.5%
    closed: true
    state: stopped
    access: [gpu, spare]
    defaultPartition: [gpu, default]
    partitions:
      gpu:
        guaranteed:
          nvidia.com/gpu: 3w
        driverShare: 10%
      spare: {}
    maxApplications: 20
    maxApplicationsPerUser: 2
    preemptible: false
    ordering: fair
    userLimit:
      max:
        cpu: 1
      minimumPercent: 25
      factor: 1.5
    driverShare: 50%
    acl:
      users: [u1, "ci-*"]
      groups: [ml]
      namespaces: [training]
    defaults:
      selector: zone=a
      preferred:
        - selector: "!spot"
          weight: 5
      tolerations: ["gpu:NoSchedule", "*"]
    queues:
      - name: vision
        max: 0
        access: []
        acl: {}
  - name: users
    template: {}
placement:
  - queue: "root.users.{user}"
    users: [u1]
    tags:
      tier: "1"
    override: true
