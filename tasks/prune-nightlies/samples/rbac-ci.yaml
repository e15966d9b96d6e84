# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-pruner-credentials. The rights to
# delete and to create a tag are together the right to repoint it, which is why the pipeline's account is another.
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
  - apiGroups: [image.openshift.io]
    resources: [imagestreams, imagetags]
    verbs: [get]
  - apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-pruner
  namespace: hypershift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-pruner}
subjects:
  - {kind: ServiceAccount, name: nightly-pruner, namespace: hypershift}
