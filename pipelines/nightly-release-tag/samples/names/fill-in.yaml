# Copies each name to where it is used.
apiVersion: builtin
kind: ReplacementTransformer
metadata: {name: fill-in}
replacements:
  - source: {name: nightshift-names, fieldPath: data.application}
    targets:
      - {select: {kind: ReleasePlan}, fieldPaths: [spec.application]}
      - {select: {kind: ReleasePlanAdmission}, fieldPaths: [spec.applications.0]}
  - source: {name: nightshift-names, fieldPath: data.component}
    targets:
      - select: {kind: ReleasePlanAdmission, name: hypershift-nightly}
        fieldPaths: [spec.data.mapping.components.0.name]
  - source: {name: nightshift-names, fieldPath: data.imagestream}
    targets:
      - select: {kind: ReleasePlanAdmission, name: hypershift-nightly}
        fieldPaths: [spec.data.mapping.components.0.destination-imagestream]
      - select: {kind: ReleasePlanAdmission, name: hypershift-rollout}
        fieldPaths: [spec.data.nightshift.rollout-operator.imagestream]
      - select: {kind: CronJob}
        fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.args.0]
        options: {delimiter: "=", index: 1}
  - source: {name: nightshift-names, fieldPath: data.name}
    targets:
      - {select: {kind: ReleasePlanAdmission}, fieldPaths: [spec.policy]}
      - select: {kind: ReleasePlan, name: hypershift-nightly}
        fieldPaths: ["metadata.labels.[release.appstudio.openshift.io/releasePlanAdmission]"]
      - {select: {name: hypershift-nightly}, fieldPaths: [metadata.name]}
---
# The names themselves are not for the cluster.
apiVersion: builtin
kind: PatchTransformer
metadata: {name: drop-names}
target: {kind: ConfigMap, name: nightshift-names}
patch: |
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: nightshift-names}
  $patch: delete
