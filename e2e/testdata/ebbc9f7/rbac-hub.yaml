# For the hub: the account whose kubeconfig goes in the secret hypershift-hub-credentials. The operator runs with wide
# rights, so whoever may set its image controls the cluster. Repeat the Role and its binding for each cluster's namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-rollout
  namespace: default
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-rollout
  namespace: local-cluster
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hypershift-override-images, hypershift-operator-install-flags]
    verbs: [get, patch]
  # Kubernetes cannot limit create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-rollout
  namespace: local-cluster
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-rollout}
subjects:
  - {kind: ServiceAccount, name: nightly-rollout, namespace: default}
---
# Only for waves: the Lease that keeps two rollouts apart.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-rollout-lease
  namespace: default
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [nightshift-rollout]
    verbs: [get, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-rollout-lease
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-rollout-lease}
subjects:
  - {kind: ServiceAccount, name: nightly-rollout, namespace: default}
---
# The rest only reads. Apply it on each hosting cluster too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nightly-rollout-reader
rules:
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons, addondeploymentconfigs]
    verbs: [get]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hypershift-operator-imagestream]
    verbs: [get]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [operator, hypershift-addon-agent]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list]
  # To see whether the tenants are hurt, and whether any cluster's have been.
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters, nodepools]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [hypershift-override-images]
    verbs: [list]
  # To choose clusters by label, and to find the hub among them.
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters]
    verbs: [get, list]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nightly-rollout-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nightly-rollout-reader}
subjects:
  - {kind: ServiceAccount, name: nightly-rollout, namespace: default}
  # The name under which that account arrives through the cluster proxy.
  - {kind: User, apiGroup: rbac.authorization.k8s.io, name: "cluster:hub:system:serviceaccount:default:nightly-rollout"}
