# All that `allot serve --kube` needs: list and watch on three resources, across the cluster.
# With `--yunikorn URL --kube`, `nodes` alone is enough.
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
    resources: [nodes, pods, resourcequotas]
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
