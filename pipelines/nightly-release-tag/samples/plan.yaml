apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
  labels:
    release.appstudio.openshift.io/auto-release: "true"
    # An automated Release needs an author, and takes it from a plan with this label.
    release.appstudio.openshift.io/standing-attribution: "true"
    # This tells its admission from any other that lists the application.
    release.appstudio.openshift.io/releasePlanAdmission: hypershift-nightly
spec:
  application: hypershift-operator
  target: crt-redhat-acm-tenant
