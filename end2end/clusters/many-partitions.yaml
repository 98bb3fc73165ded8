# Fourteen partitions. The last has GPUs of two vendors.
partitions:
  - {name: p01, selector: pool=p01}
  - {name: p02, selector: pool=p02}
  - {name: p03, selector: pool=p03}
  - {name: p04, selector: pool=p04}
  - {name: p05, selector: pool=p05}
  - {name: p06, selector: pool=p06}
  - {name: p07, selector: pool=p07}
  - {name: p08, selector: pool=p08}
  - {name: p09, selector: pool=p09}
  - {name: p10, selector: pool=p10}
  - {name: p11, selector: pool=p11}
  - {name: p12, selector: pool=p12}
  - {name: p13, selector: pool=p13}
  - {name: p14, selector: pool=p14}

queues:
  - name: org
    max: {cpu: 12} # across the cluster, and all held on p02 and p03
    queues:
      - {name: starved}
      - {name: hog}
  - {name: everywhere}

nodes:
  - {name: n1, labels: {pool: p01}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n2, labels: {pool: p02}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n3, labels: {pool: p03}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n4, labels: {pool: p04}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n5, labels: {pool: p05}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n6, labels: {pool: p06}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n7, labels: {pool: p07}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n8, labels: {pool: p08}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n9, labels: {pool: p09}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n10, labels: {pool: p10}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n11, labels: {pool: p11}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n12, labels: {pool: p12}, resources: {cpu: 16, memory: 64Gi}}
  - {name: n13, labels: {pool: p13}, resources: {cpu: 16, memory: 64Gi}}
  - {name: green, labels: {pool: p14}, resources: {cpu: 16, nvidia.com/gpu: 8}}
  - {name: red, labels: {pool: p14}, resources: {cpu: 16, amd.com/gpu: 4}}

applications:
  - id: hog
    queue: org.hog
    tasks:
      - {name: most, resources: {cpu: 8}, node: n2}
      - {name: rest, resources: {cpu: 4}, node: n3}
  - id: agent
    queue: everywhere
    tasks:
      - {name: t1, resources: {cpu: 1}, node: n1}
      - {name: t2, resources: {cpu: 1}, node: n2}
      - {name: t3, resources: {cpu: 1}, node: n3}
      - {name: t4, resources: {cpu: 1}, node: n4}
      - {name: t5, resources: {cpu: 1}, node: n5}
      - {name: t6, resources: {cpu: 1}, node: n6}
      - {name: t7, resources: {cpu: 1}, node: n7}
      - {name: t8, resources: {cpu: 1}, node: n8}
      - {name: t9, resources: {cpu: 1}, node: n9}
      - {name: t10, resources: {cpu: 1}, node: n10}
      - {name: t11, resources: {cpu: 1}, node: n11}
      - {name: t12, resources: {cpu: 1}, node: n12}
      - {name: t13, resources: {cpu: 1}, node: n13}
      - {name: green, resources: {cpu: 1, nvidia.com/gpu: 2}, node: green}
      - {name: red, resources: {cpu: 1, amd.com/gpu: 3}, node: red}
