# Generated from pipelines/nightshift.yaml by `make generate`.
# For the hub: the account whose kubeconfig goes in the secret hypershift-hub-credentials.
# The operator runs with wide rights, so whoever may set its image controls the cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-rollout
  namespace: default
---
# Each cluster's namespace needs this Role and its binding.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-rollout
  namespace: local-cluster
rules:
  - verbs: [get, patch]
    apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hypershift-override-images, hypershift-operator-install-flags]
  - verbs: [create]
    apiGroups: [""]
    resources: [configmaps]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-rollout
  namespace: local-cluster
subjects:
  - kind: ServiceAccount
    name: nightly-rollout
    namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-rollout
---
# Only for waves: the Lease that keeps two rollouts apart.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-rollout-lease
  namespace: default
rules:
  - verbs: [get, patch]
    apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nightshift-rollout]
  - verbs: [create]
    apiGroups: [coordination.k8s.io]
    resources: [leases]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-rollout-lease
  namespace: default
subjects:
  - kind: ServiceAccount
    name: nightly-rollout
    namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-rollout-lease
---
# This only reads, on the hub and on each hosting cluster. The user is the account as the cluster proxy names it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nightly-rollout-reader
rules:
  - verbs: [get]
    apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons, addondeploymentconfigs]
  - verbs: [get]
    apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hypershift-operator-imagestream]
  - verbs: [list]
    apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
  - verbs: [get, list]
    apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters]
  - verbs: [list]
    apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hypershift-override-images]
  - verbs: [get]
    apiGroups: [apps]
    resources: [deployments]
    resourceNames: [operator, hypershift-addon-agent]
  - verbs: [list]
    apiGroups: [""]
    resources: [pods]
  - verbs: [list]
    apiGroups: [batch]
    resources: [jobs]
  - verbs: [list]
    apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters, nodepools]
  - verbs: [list]
    apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets]
  - verbs: [get]
    apiGroups: [""]
    resources: [configmaps]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nightly-rollout-reader
subjects:
  - kind: ServiceAccount
    name: nightly-rollout
    namespace: default
  - kind: User
    apiGroup: rbac.authorization.k8s.io
    name: cluster:hub:system:serviceaccount:default:nightly-rollout
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nightly-rollout-reader
