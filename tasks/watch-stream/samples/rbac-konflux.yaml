# For the Konflux cluster: the CronJob's account.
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
  - apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, releaseplanadmissions, snapshots, releases]
    verbs: [get, list]
  - apiGroups: [tekton.dev]
    resources: [pipelineruns, taskruns]
    verbs: [list]
  # What it has told. RBAC cannot limit create to one name.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [watch-stream]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-watcher}
subjects:
  - {kind: ServiceAccount, name: nightly-watcher, namespace: crt-redhat-acm-tenant}
