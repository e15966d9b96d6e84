# A manual test run, after `oc apply -f ../nightly-rollout.yaml`. Name a promoted Release and its Snapshot.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: test-nightly-rollout-
  namespace: crt-redhat-acm-tenant
spec:
  pipelineRef:
    name: hypershift-nightly-rollout
  taskRunTemplate:
    serviceAccountName: release-service-account
  params:
    - {name: release, value: crt-redhat-acm-tenant/promoted-release}
    - {name: releasePlan, value: crt-redhat-acm-tenant/hypershift-accepted}
    - {name: releasePlanAdmission, value: crt-redhat-acm-tenant/hypershift-rollout}
    - {name: releaseServiceConfig, value: release-service/release-service-config}
    - {name: snapshot, value: crt-redhat-acm-tenant/hypershift-operator-8qj4w}
    - {name: dryRun, value: "true"}
