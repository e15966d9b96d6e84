# The pipeline's service account. If the tenant has it already, delete this one and add the secret to that.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-service-account
  namespace: crt-redhat-acm-tenant
# Link registry and git credentials here. Tekton does not pass imagePullSecrets on to steps.
secrets:
  - name: trusted-artifacts-push
---
# Only manual runs need this Role. For a real Release, release-service grants the same rights while it runs.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
rules:
  - apiGroups: [appstudio.redhat.com]
    resources: [releases, releaseplans, releaseplanadmissions, snapshots]
    verbs: [get]
  # Only for the verified Pipelines: a manual run is not handed the policy, and reads it.
  - apiGroups: [appstudio.redhat.com]
    resources: [enterprisecontractpolicies]
    verbs: [get]
  # Optional: lets the tasks record the tags, or the cause of a failure, in the Release's status.artifacts.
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
