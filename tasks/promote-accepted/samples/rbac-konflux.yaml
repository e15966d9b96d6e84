# For the Konflux cluster: the CronJob's account.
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
  - apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, snapshots]
    verbs: [get]
  # The admission of the nightlies says which components are gated.
  - apiGroups: [appstudio.redhat.com]
    resources: [releaseplans, releaseplanadmissions]
    verbs: [list]
  - apiGroups: [appstudio.redhat.com]
    resources: [releases]
    verbs: [list, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-promoter}
subjects:
  - {kind: ServiceAccount, name: nightly-promoter, namespace: crt-redhat-acm-tenant}
