# Generated from pipelines/nightshift.yaml by `make generate`.
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-cluster-credentials.
# It can add tags, but not change or delete one.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-tagger
  namespace: hypershift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-tagger
  namespace: hypershift
rules:
  - verbs: [get]
    apiGroups: [image.openshift.io]
    resources: [imagestreams]
  - verbs: [create]
    apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-tagger
  namespace: hypershift
subjects:
  - kind: ServiceAccount
    name: nightly-tagger
    namespace: hypershift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-tagger
