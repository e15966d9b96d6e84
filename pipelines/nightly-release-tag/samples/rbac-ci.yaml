# For the CI cluster: the account whose kubeconfig tag-image mounts. It can add tags, but not change or delete one.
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
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [get]
  - apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-tagger
  namespace: hypershift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-tagger}
subjects:
  - {kind: ServiceAccount, name: nightly-tagger, namespace: hypershift}
