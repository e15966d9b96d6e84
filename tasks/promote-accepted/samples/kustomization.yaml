# What promotion needs in the tenant's namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [plan.yaml, cronjob.yaml, rbac-konflux.yaml]
