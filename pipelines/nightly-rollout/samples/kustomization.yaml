# What a rollout needs in the tenant's namespace, beside the bases of the nightly and of promotion.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [admission.yaml]
