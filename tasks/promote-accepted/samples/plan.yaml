# Generated from pipelines/nightshift.yaml by `make generate`.
# Accepted nightlies are released by this plan. With auto-release, every build would be, untested.
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  name: hypershift-accepted
  namespace: crt-redhat-acm-tenant
  labels:
    release.appstudio.openshift.io/auto-release: "false"
    release.appstudio.openshift.io/releasePlanAdmission: hypershift-rollout
spec:
  application: hypershift-operator
  target: crt-redhat-acm-tenant
