# Generated from pipelines/nightshift.yaml by `make generate`.
# release-service starts no pipeline unless the admission's policy exists.
apiVersion: appstudio.redhat.com/v1alpha1
kind: EnterpriseContractPolicy
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
spec:
  description: The key with which this cluster signs its builds. It has no rules.
  publicKey: k8s://openshift-pipelines/public-key
