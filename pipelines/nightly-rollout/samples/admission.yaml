# Admits the plan of tasks/promote-accepted/samples.
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata:
  name: hypershift-rollout
  namespace: crt-redhat-acm-tenant
spec:
  applications: [hypershift-operator]
  origin: crt-redhat-acm-tenant
  policy: hypershift-nightly
  pipeline:
    serviceAccountName: release-service-account
    # Allow a quarter of an hour for each cluster.
    timeouts: {pipeline: 1h}
    pipelineRef:
      resolver: git
      params:
        - {name: url, value: "https://example.com/nightshift.git"}
        - {name: revision, value: main}
        - {name: pathInRepo, value: pipelines/nightly-rollout/nightly-rollout.yaml}
  data:
    nightshift:
      rollout-operator:
        imagestream: hypershift/hypershift-operator-main-nightly
        clusters: [local-cluster]
        enableCpoOverrides: true
