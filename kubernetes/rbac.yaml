# kubectl apply -n NAMESPACE -f kubernetes/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flint
---
# For a driver, in either mode. It can read no secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flint-driver
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: flint-driver
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: flint-driver}
subjects:
  - {kind: ServiceAccount, name: flint}
---
# For whoever runs flint submit in cluster mode. Bind it to them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flint-submit
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/proxy] # to send the program
    verbs: [update]
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [create]
