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
---
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-reader-credentials.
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
  name: nightly-reader
  namespace: hypershift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-reader}
subjects:
  - {kind: ServiceAccount, name: nightly-reader, namespace: hypershift}
---
# For the CI cluster: the account whose kubeconfig goes in the secret hypershift-ci-promoter-credentials. The right to
# annotate a tag is also the right to repoint it, which is why the pipeline's account is another.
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
  - apiGroups: [image.openshift.io]
    resources: [imagestreams]
    verbs: [get]
  - apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
    verbs: [patch]
  - apiGroups: [release.openshift.io]
    resources: [releasepayloads]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-promoter
  namespace: hypershift
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-promoter}
subjects:
  - {kind: ServiceAccount, name: nightly-promoter, namespace: hypershift}
---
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
---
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
