apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
spec:
  applications: [hypershift-operator]
  origin: crt-redhat-acm-tenant
  # release-service requires this policy to exist. The verified Pipelines take its key, and none evaluates its rules.
  policy: hypershift-nightly
  pipeline:
    serviceAccountName: release-service-account
    # `make publish` points this at your own repository, or at your bundle.
    pipelineRef:
      resolver: git
      params:
        - {name: url, value: "https://example.com/nightshift.git"}
        - {name: revision, value: main}
        - {name: pathInRepo, value: pipelines/nightly-release-tag/nightly-release-tag.yaml}
  data:
    mapping:
      components:
        - name: hypershift-operator-main
          destination-imagestream: hypershift/hypershift-operator-main-nightly
          # Without release-version, the version is what git describe says of the commit.
          # release-version: "0.0.1"
    # With pipelines/nightly-release-tag-verified, and only with that: see docs/provenance.md.
    # nightshift:
    #   verify-provenance:
    #     builds:
    #       - component: hypershift-operator-main
    #         image: quay.io/redhat-user-workloads/crt-redhat-acm-tenant/hypershift-operator/hypershift-operator-main
    #         repository: https://github.com/openshift/hypershift
    #         refs: [main, refs/tags/v0.1.*]
