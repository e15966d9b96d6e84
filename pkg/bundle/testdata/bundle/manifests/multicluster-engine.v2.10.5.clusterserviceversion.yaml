apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata:
  annotations:
    description: Née 2.10.5, and this line stays.
    olm.skipRange: '>=2.8.0 <2.10.5'
  name: multicluster-engine.v2.10.5 # A comment stays too.
spec:
  displayName: Test engine
  version: "2.10.5"
  provider: {name: Test}
  installModes: [{type: OwnNamespace, supported: true}]
  install:
    strategy: deployment
    spec:
      deployments:
      - name: multicluster-engine-operator
        spec:
          selector: {matchLabels: {app: engine}}
          template:
            spec:
              containers:
              - name: backplane-operator
                image: example.com/mce/backplane@sha256:1111111111111111111111111111111111111111111111111111111111111111
                env:
                - name: OPERAND_IMAGE_HYPERSHIFT_ADDON_OPERATOR
                  value: example.com/mce/addon@sha256:2222222222222222222222222222222222222222222222222222222222222222
                - name: OPERAND_IMAGE_HYPERSHIFT_OPERATOR
                  value: >-
                    example.com/mce/hypershift-rhel9-operator@sha256:3333333333333333333333333333333333333333333333333333333333333333
                - {name: OPERATOR_VERSION, value: 2.10.5}
  replaces: multicluster-engine.v2.10.4
  relatedImages:
  - name: hypershift_operator
    image: example.com/mce/hypershift-rhel9-operator@sha256:3333333333333333333333333333333333333333333333333333333333333333
