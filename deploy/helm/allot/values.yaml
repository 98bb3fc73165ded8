# `read-only` shows the cluster and changes nothing. `scheduling` also places the pods that name
# `schedulerName`.
mode: read-only

# No image is published: build the Dockerfile, and push it where the cluster can pull it.
image:
  repository: allot
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# 2 when scheduling and 1 otherwise, if null.
replicas: null

# Who may read: `signed-in`, or `anyone` who can reach the Service.
read: signed-in
# Names to answer to, such as an Ingress's, beside the Service's own, localhost and IP addresses.
allowHosts: []
# The Secret whose key `token` is the admin token. If empty, the chart makes one.
existingSecret: ""
# More flags for `allot serve`, such as --partition-by=KEY.
extraArgs: []

# These five count only when scheduling.
schedulerName: allot
leaseDuration: 15s
gangTimeout: 60s
# The text of allot.yaml: --set-file config=allot.yaml. An upgrade keeps the edits that were made
# in the console or with kubectl, unless this text has changed.
config: |
  # A namespace with no queue of its name gets one.
  queues:
    - name: default
# A ConfigMap of your own in place of `config`, which Helm then never writes.
existingConfigMap: ""

service:
  type: ClusterIP
  port: 8080

resources:
  requests:
    cpu: 100m
    memory: 256Mi
priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
