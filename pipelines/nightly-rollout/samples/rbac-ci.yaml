# Generated from pipelines/nightshift.yaml by `make generate`.
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-reader-credentials.
# With it a rollout reads the nightly's verdict.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-reader
  namespace: hypershift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-reader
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
  name: nightly-reader
  namespace: hypershift
subjects:
  - kind: ServiceAccount
    name: nightly-reader
    namespace: hypershift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-reader
