# Generated from pipelines/nightshift.yaml by `make generate`.
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-pruner-credentials.
# The rights to delete and to create a tag are the right to repoint it, so the pipeline has another account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-pruner
  namespace: hypershift
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-pruner
  namespace: hypershift
rules:
  - verbs: [get]
    apiGroups: [image.openshift.io]
    resources: [imagestreams, imagetags]
  - verbs: [delete]
    apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-pruner
  namespace: hypershift
subjects:
  - kind: ServiceAccount
    name: nightly-pruner
    namespace: hypershift
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-pruner
