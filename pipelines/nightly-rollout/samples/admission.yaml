# Generated from pipelines/nightshift.yaml by `make generate`.
# The timeouts are at least twice what the waves may take, since a run may wait for the one before it.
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
    timeouts:
      pipeline: 16h30m0s
      tasks: 16h0m0s
    pipelineRef:
      resolver: git
      params:
        - name: url
          value: https://example.com/nightshift.git
        - name: revision
          value: main
        - name: pathInRepo
          value: pipelines/nightly-rollout/nightly-rollout.yaml
  data:
    nightshift:
      rollout-operator:
        enableCpoOverrides: true
        imagestream: hypershift/hypershift-operator-main-nightly
        onFailure: undo
        waves:
          - clusters: [local-cluster]
            name: canary
            soak: 30m
          - name: stage
            parallel: 10
            selector: env=stage
            soak: 45m
          - name: rest
            parallel: 25
            selector: env=prod
