# Generated from pipelines/nightshift.yaml by `make generate`.
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-watcher-credentials.
# It only reads.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-watcher
  namespace: hypershift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-watcher
  namespace: hypershift
rules:
  - verbs: [get]
    apiGroups: [image.openshift.io]
    resources: [imagestreams]
  - verbs: [list]
    apiGroups: [release.openshift.io]
    resources: [releasepayloads]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-watcher
  namespace: hypershift
subjects:
  - kind: ServiceAccount
    name: nightly-watcher
    namespace: hypershift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-watcher
