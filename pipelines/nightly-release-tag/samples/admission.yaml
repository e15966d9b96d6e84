# Generated from pipelines/nightshift.yaml by `make generate`.
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
spec:
  applications: [hypershift-operator]
  origin: crt-redhat-acm-tenant
  policy: hypershift-nightly
  pipeline:
    serviceAccountName: release-service-account
    pipelineRef:
      resolver: git
      params:
        - name: url
          value: https://example.com/nightshift.git
        - name: revision
          value: main
        - name: pathInRepo
          value: pipelines/nightly-release-tag/nightly-release-tag.yaml
  data:
    mapping:
      components:
        - name: hypershift-operator-main
          destination-imagestream: hypershift/hypershift-operator-main-nightly
