# The names that are yours to set. Every base for the tenant takes them from here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

namespace: crt-redhat-acm-tenant
configMapGenerator:
  - name: nightshift-names
    options: {disableNameSuffixHash: true}
    literals:
      - application=hypershift-operator
      - component=hypershift-operator-main
      - imagestream=hypershift/hypershift-operator-main-nightly
      # The nightly's plan, its admission and the policy all get this name.
      - name=hypershift-nightly

configurations: [namespace-fields.yaml]
transformers: [fill-in.yaml]
