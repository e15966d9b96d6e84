# What the nightly needs in the tenant's namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [plan.yaml, admission.yaml, policy.yaml, rbac-konflux.yaml]
