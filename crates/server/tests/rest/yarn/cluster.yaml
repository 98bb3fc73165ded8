# The nodes and labels of the ResourceManager that the transcripts come from, before any node has one.
partitions:
  - {name: gpu}
  - {name: highmem, exclusive: false}
  - {name: fpga}
queues:
  - {name: research, access: [gpu, highmem, fpga]}
nodes:
  - {name: "worker-0:8041", resources: {cpu: 16, memory: 32Gi}}
  - {name: "worker-1:8041", resources: {cpu: 16, memory: 32Gi}}
  - {name: "worker-2:8041", resources: {cpu: 16, memory: 32Gi}}
  - {name: "worker-sick:8041", state: down, resources: {cpu: 16, memory: 32Gi}}
  - {name: "gpu-0:8041", resources: {cpu: 16, memory: 64Gi, yarn.io/gpu: 4}}
  - {name: "gpu-1:8041", resources: {cpu: 16, memory: 64Gi, yarn.io/gpu: 4}}
  - {name: "gpu-lost:8041", state: down, resources: {cpu: 16, memory: 64Gi, yarn.io/gpu: 4}}
  - {name: "highmem-0:8041", resources: {cpu: 16, memory: 128Gi}}
  - {name: "highmem-1:8041", resources: {cpu: 16, memory: 128Gi}}
