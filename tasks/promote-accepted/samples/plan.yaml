# The plan that Accepted nightlies are released by. pipelines/nightly-rollout/samples has an admission for it.
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  name: hypershift-accepted
  namespace: crt-redhat-acm-tenant
  labels:
    # Without this label every build would be released, past the gate.
    release.appstudio.openshift.io/auto-release: "false"
    # Two admissions now list the application, so each plan must name its own.
    release.appstudio.openshift.io/releasePlanAdmission: hypershift-rollout
spec:
  application: hypershift-operator
  target: crt-redhat-acm-tenant
