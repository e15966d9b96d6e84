# Generated from pipelines/nightshift.yaml by `make generate`.
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-promoter-credentials.
# The right to annotate a tag is also the right to repoint it, so the pipeline has another account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-promoter
  namespace: hypershift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-promoter
  namespace: hypershift
rules:
  - verbs: [get]
    apiGroups: [image.openshift.io]
    resources: [imagestreams]
  - verbs: [patch]
    apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
  - verbs: [list]
    apiGroups: [release.openshift.io]
    resources: [releasepayloads]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-promoter
  namespace: hypershift
subjects:
  - kind: ServiceAccount
    name: nightly-promoter
    namespace: hypershift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-promoter
