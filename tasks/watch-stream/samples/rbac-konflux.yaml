# Generated from pipelines/nightshift.yaml by `make generate`.
# For the Konflux cluster: the account of the CronJob watch-stream.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
rules:
  - verbs: [get, list]
    apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, releaseplanadmissions, snapshots, releases]
  - verbs: [list]
    apiGroups: [tekton.dev]
    resources: [pipelineruns, taskruns]
  - verbs: [get]
    apiGroups: [""]
    resources: [configmaps]
    resourceNames: [prune-nightlies]
  - verbs: [get, patch]
    apiGroups: [""]
    resources: [configmaps]
    resourceNames: [watch-stream]
  - verbs: [create]
    apiGroups: [""]
    resources: [configmaps]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
subjects:
  - kind: ServiceAccount
    name: nightly-watcher
    namespace: crt-redhat-acm-tenant
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-watcher
