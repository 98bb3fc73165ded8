# All that `allot serve --kube` needs: list and watch on four resources, across the cluster.
# It can do without `events`, of which it asks only for those that tell of refused pods.
# With `--yunikorn URL --kube` it needs `nodes`, and uses `pods` if it may.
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
    resources: [nodes, pods, resourcequotas, events]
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
