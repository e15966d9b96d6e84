# For the Konflux cluster: the CronJob's account, which reads the admission to find every destination.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-pruner
  namespace: crt-redhat-acm-tenant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-pruner
  namespace: crt-redhat-acm-tenant
rules:
  - apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, releaseplanadmissions]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-pruner
  namespace: crt-redhat-acm-tenant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-pruner}
subjects:
  - {kind: ServiceAccount, name: nightly-pruner, namespace: crt-redhat-acm-tenant}
