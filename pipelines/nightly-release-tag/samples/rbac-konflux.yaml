# Generated from pipelines/nightshift.yaml by `make generate`.
# The pipeline's service account. Its registry and git logins must be in secrets: Tekton passes no imagePullSecrets on.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-service-account
  namespace: crt-redhat-acm-tenant
secrets:
  - name: trusted-artifacts-push
---
# Only manual runs need this Role. For a real Release, release-service grants the same rights.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
rules:
  - verbs: [get]
    apiGroups: [appstudio.redhat.com]
    resources: [releases, releaseplans, releaseplanadmissions, snapshots]
  - verbs: [get]
    apiGroups: [appstudio.redhat.com]
    resources: [enterprisecontractpolicies]
  - verbs: [patch]
    apiGroups: [appstudio.redhat.com]
    resources: [releases/status]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
subjects:
  - kind: ServiceAccount
    name: release-service-account
    namespace: crt-redhat-acm-tenant
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightshift-pipeline
