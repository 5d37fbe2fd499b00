# All that the hub may do in the cluster. It cannot run commands in a pod or read its log.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: paddock
  namespace: paddock-sessions
rules:
  - apiGroups: [""]
    resources: [pods, secrets, persistentvolumeclaims]
    verbs: [create, list, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: paddock
  namespace: paddock-sessions
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: paddock
subjects:
  - kind: ServiceAccount
    name: paddock
    namespace: paddock
