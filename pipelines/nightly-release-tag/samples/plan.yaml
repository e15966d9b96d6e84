# Generated from pipelines/nightshift.yaml by `make generate`.
# An automated Release needs an author, and takes it from a plan with standing-attribution.
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
  labels:
    release.appstudio.openshift.io/auto-release: "true"
    release.appstudio.openshift.io/releasePlanAdmission: hypershift-nightly
    release.appstudio.openshift.io/standing-attribution: "true"
spec:
  application: hypershift-operator
  target: crt-redhat-acm-tenant
