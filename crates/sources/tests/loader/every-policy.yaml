# Every key that Allot's scheduler acts on.
scheduling: {packing: pack, spareAccelerators: true, reserveAfter: 5s, preemptAfter: 90s}
placement:
  - {users: [ci-*], tags: {team: ml}, queue: "users.{user}", override: true}
partitions:
  - {name: default, spareAccelerators: false}
  - {name: gpu, selector: accelerator, exclusive: false, reserveAfter: never}
queues:
  - name: team
    ordering: fair
    maxApplicationsPerUser: 3
    userLimit: {max: {cpu: 8}, minimumPercent: 25, factor: 1.5}
    driverShare: 10%
    defaults: {selector: arch=amd64, preferred: zone=a, tolerations: [spot]}
    partitions:
      gpu: {guaranteed: 100%, driverShare: 50%, userLimit: {max: {nvidia.com/gpu: 2}}}
  - name: users
    template: {maxApplications: 2, max: 50%, ordering: fair}
  - {name: old, state: draining}
nodes:
  - {name: n, labels: {arch: amd64, zone: a}, resources: {cpu: 8}}
applications:
  - {id: open, user: ci-1, tags: {team: ml}, lease: 30s, selector: arch, preferred: {zone: b}}
  - id: late
    queue: team
    at: 1m
    tasks:
      - {resources: {cpu: 1}, preferred: [{selector: zone=a, weight: 10}, disk=ssd]}
