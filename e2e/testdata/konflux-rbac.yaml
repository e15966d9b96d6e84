# The rights that a Konflux installation hands out, as far as they matter here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: release-pipeline-resource-role, labels: {nightshift-e2e: "true"}}
rules:
  - apiGroups: [appstudio.redhat.com]
    resources: [releases, releaseplans, releaseplanadmissions, snapshots]
    verbs: [get, list, watch]
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
  - {apiGroups: [appstudio.redhat.com], resources: [releases/status], verbs: [get, patch]}
---
# A tenant's admin has no right on Roles or on Pipelines.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: tenant-admin, labels: {nightshift-e2e: "true"}}
rules:
  - apiGroups: [appstudio.redhat.com]
    resources: [releases, releaseplans, releaseplanadmissions, snapshots, enterprisecontractpolicies]
    verbs: [get, list, watch, create, patch]
  - {apiGroups: [tekton.dev], resources: [pipelineruns], verbs: [get, list, watch, create]}
  - {apiGroups: [tekton.dev], resources: [taskruns], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list, create, patch]}
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: read-config, namespace: release-service}
rules: [{apiGroups: [appstudio.redhat.com], resources: [releaseserviceconfigs], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: read-config, namespace: release-service}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: read-config}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:serviceaccounts"}]
