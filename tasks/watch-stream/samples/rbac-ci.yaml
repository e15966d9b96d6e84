# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-watcher-credentials.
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
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [get]
  - apiGroups: [release.openshift.io]
    resources: [releasepayloads]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-watcher
  namespace: hypershift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-watcher}
subjects:
  - {kind: ServiceAccount, name: nightly-watcher, namespace: hypershift}
