# Only for whoever runs Konflux itself, if its pipelines may not read the config yet. Konflux's own first task needs
# this right too, so an installation that has released anything has granted it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightshift-read-config
  namespace: release-service
rules:
  - apiGroups: [appstudio.redhat.com]
    resources: [releaseserviceconfigs]
    resourceNames: [release-service-config]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightshift-read-config
  namespace: release-service
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightshift-read-config}
subjects:
  - {kind: ServiceAccount, name: release-service-account, namespace: crt-redhat-acm-tenant}
