# What the watcher needs in the tenant's namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cronjob.yaml, rbac-konflux.yaml]
