# For the Konflux cluster: what the pipeline's service account may do.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-service-account
  namespace: crt-redhat-acm-tenant
# Link registry and git credentials here. Tekton does not pass imagePullSecrets on to steps.
# secrets:
#   - name: trusted-artifacts-push
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
rules:
  - apiGroups: [appstudio.redhat.com]
    resources: [releases, releaseplans, releaseplanadmissions, snapshots]
    verbs: [get]
  # Optional: lets tag-image list the tags in the Release's status.artifacts.
  - apiGroups: [appstudio.redhat.com]
    resources: [releases/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightshift-pipeline}
subjects:
  - {kind: ServiceAccount, name: release-service-account, namespace: crt-redhat-acm-tenant}
---
# The namespace release-service belongs to Konflux's operators, who may have granted this already.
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
