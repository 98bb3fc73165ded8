# All that `allot serve --kube` reads: list and watch across the cluster, and no Secret or ConfigMap.
# It needs only `nodes` and `pods`. Without another resource, the answers that depend on it are
# unknown. A rule for a resource that the cluster lacks, such as OpenShift's, does no harm.
# With `--yunikorn URL --kube` it needs only `nodes`.
apiVersion: v1
kind: Namespace
metadata:
  name: allot
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allot
  namespace: allot
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allot-read-only
rules:
  - apiGroups: [""]
    resources:
      - nodes
      - pods
      - namespaces
      - resourcequotas
      - limitranges
      - persistentvolumeclaims
      - persistentvolumes
      - replicationcontrollers
      - events
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses, podgroups]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, resourceclaimtemplates, deviceclasses]
    verbs: [list, watch]
  - apiGroups: [quota.openshift.io]
    resources: [clusterresourcequotas]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allot-read-only
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: allot-read-only
subjects:
  - kind: ServiceAccount
    name: allot
    namespace: allot
