# Generated from pipelines/nightshift.yaml by `make generate`.
# For the CI cluster: the rights of people who may withdraw a nightly. Bind them before the day on which they are needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-withdrawer
  namespace: hypershift
rules:
  - verbs: [get]
    apiGroups: [image.openshift.io]
    resources: [imagestreams]
  - verbs: [get, list, patch]
    apiGroups: [release.openshift.io]
    resources: [releasepayloads]
  - verbs: [patch]
    apiGroups: [image.openshift.io]
    resources: [imagestreamtags]
