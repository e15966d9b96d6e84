# Generated from pipelines/nightshift.yaml by `make generate`.
# For the Konflux cluster: the account of the CronJob promote-accepted.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
rules:
  - verbs: [get]
    apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, snapshots]
  - verbs: [list]
    apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, releaseplanadmissions]
  - verbs: [list, create]
    apiGroups: [appstudio.redhat.com]
    resources: [releases]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
subjects:
  - kind: ServiceAccount
    name: nightly-promoter
    namespace: crt-redhat-acm-tenant
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-promoter
