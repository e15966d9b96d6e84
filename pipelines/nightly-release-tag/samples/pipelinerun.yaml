# A manual test run, for someone who may `oc apply -f ../nightly-release-tag.yaml`. A tenant may not:
# `nightshift rehearse --release NAMESPACE/NAME --print-pipelinerun` prints a run that needs no stored Pipeline.
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  generateName: test-nightly-release-tag-
  namespace: crt-redhat-acm-tenant
spec:
  pipelineRef:
    name: hypershift-nightly-release-tag
  taskRunTemplate:
    serviceAccountName: release-service-account
  params:
    - {name: release, value: crt-redhat-acm-tenant/nightly-x7k2p}
    - {name: releasePlan, value: crt-redhat-acm-tenant/hypershift-nightly}
    - {name: releasePlanAdmission, value: crt-redhat-acm-tenant/hypershift-nightly}
    - {name: releaseServiceConfig, value: release-service/release-service-config}
    - {name: snapshot, value: crt-redhat-acm-tenant/hypershift-operator-8qj4w}
    - {name: dryRun, value: "true"}
    # To see a real import, turn dryRun off and name a stream that no release controller watches.
    # - {name: destinationImagestream, value: hypershift/scratch-nightly}
