apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: hypershift-nightly-release-tag
  labels:
    app.kubernetes.io/version: "0.2.0"
  annotations:
    tekton.dev/displayName: HyperShift nightly release tag
    tekton.dev/categories: Publishing
    tekton.dev/tags: konflux,release,hypershift
    tekton.dev/pipelines.minVersion: "1.0.0"
    tekton.dev/platforms: linux/amd64,linux/arm64
spec:
  description: |-
    Publishes the images of a Konflux Release as nightlies.

    Each component that the ReleasePlanAdmission maps is tagged into an imagestream on the CI cluster, where the
    OpenShift release controller verifies it.

  params:
    # release-service passes these five to every managed pipeline.
    - name: release
      description: The Release, as namespace/name.
    - name: releasePlan
      description: The ReleasePlan, as namespace/name.
    - name: releasePlanAdmission
      description: The ReleasePlanAdmission, as namespace/name.
    - name: releaseServiceConfig
      description: The ReleaseServiceConfig, as namespace/name.
    - name: snapshot
      description: The Snapshot, as namespace/name.

    # It passes these from the admission's pipelineRef. `make publish` sets their defaults.
    - name: taskGitUrl
      description: The repository that holds the Tasks.
      default: https://example.com/nightshift.git
    - name: taskGitRevision
      description: The revision of that repository.
      default: main
    - name: ociStorage
      description: The repository through which the tasks hand their documents on. 'empty' cannot work across pods.
      default: quay.io/konflux-ci/release-service-trusted-artifacts

    # An admission cannot set the rest, so a real Release always gets their defaults.
    - name: ci-cluster-credentials-secret
      description: The Secret whose key kubeconfig logs in to the CI cluster. Only tag-image mounts it.
      default: hypershift-ci-cluster-credentials
    - name: patience
      description: How long a task rides out an outage of a server. A wrong input still fails at once.
      default: 3m
    - name: caTrustConfigMapName
      description: The ConfigMap that holds extra certificate authorities. It need not exist.
      default: trusted-ca
    - name: caTrustConfigMapKey
      description: The key of the bundle in that ConfigMap.
      default: ca-bundle.crt
    - name: caCertPath
      description: Where the tasks read the bundle.
      default: /mnt/trusted-ca/ca-bundle.crt

    # For test runs.
    - name: dryRun
      description: Plan and check everything, and write no tag.
      default: "false"
    - name: destinationImagestream
      description: Tag into this namespace/name instead of the mapping's destinations.
      default: ""
    - name: force
      description: Tag a watched stream even if this is not the Release's own run, or the Release has finished.
      default: "false"

  results:
    - name: timestamp
      description: The timestamp that ends the tags' names.
      value: $(tasks.tag-image.results.timestamp)
    - name: tags
      description: "JSON: count, and in tags as many namespace/stream:tag as fit."
      value: $(tasks.tag-image.results.tags)

  tasks:
    - name: verify-access-to-resources
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.taskGitUrl)}
          - {name: revision, value: $(params.taskGitRevision)}
          - {name: pathInRepo, value: tasks/verify-access/verify-access.yaml}
      params:
        - {name: release, value: $(params.release)}
        - {name: releasePlan, value: $(params.releasePlan)}
        - {name: releasePlanAdmission, value: $(params.releasePlanAdmission)}
        - {name: releaseServiceConfig, value: $(params.releaseServiceConfig)}
        - {name: snapshot, value: $(params.snapshot)}
        - {name: pipelineRun, value: $(context.pipelineRun.namespace)/$(context.pipelineRun.name)}
        - {name: pipelineTask, value: verify-access-to-resources}
        - {name: patience, value: $(params.patience)}
        - {name: caTrustConfigMapName, value: $(params.caTrustConfigMapName)}
        - {name: caTrustConfigMapKey, value: $(params.caTrustConfigMapKey)}
        - {name: caCertPath, value: $(params.caCertPath)}

    - name: collect-data
      runAfter: [verify-access-to-resources]
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.taskGitUrl)}
          - {name: revision, value: $(params.taskGitRevision)}
          - {name: pathInRepo, value: tasks/collect-data/collect-data.yaml}
      params:
        - {name: release, value: $(params.release)}
        - {name: releasePlan, value: $(params.releasePlan)}
        - {name: releasePlanAdmission, value: $(params.releasePlanAdmission)}
        - {name: releaseServiceConfig, value: $(params.releaseServiceConfig)}
        - {name: snapshot, value: $(params.snapshot)}
        - {name: ociStorage, value: $(params.ociStorage)}
        - {name: pipelineRun, value: $(context.pipelineRun.namespace)/$(context.pipelineRun.name)}
        - {name: patience, value: $(params.patience)}
        - {name: caTrustConfigMapName, value: $(params.caTrustConfigMapName)}
        - {name: caTrustConfigMapKey, value: $(params.caTrustConfigMapKey)}
        - {name: caCertPath, value: $(params.caCertPath)}

    - name: apply-mapping
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.taskGitUrl)}
          - {name: revision, value: $(params.taskGitRevision)}
          - {name: pathInRepo, value: tasks/apply-mapping/apply-mapping.yaml}
      params:
        - {name: snapshotPath, value: $(tasks.collect-data.results.snapshotSpec)}
        - {name: dataPath, value: $(tasks.collect-data.results.data)}
        - {name: failOnEmptyResult, value: "true"}
        - {name: inspectImages, value: "false"}
        - {name: sourceDataArtifact, value: $(tasks.collect-data.results.sourceDataArtifact)}
        - {name: ociStorage, value: $(params.ociStorage)}
        - {name: release, value: $(params.release)}
        - {name: pipelineRun, value: $(context.pipelineRun.namespace)/$(context.pipelineRun.name)}
        - {name: patience, value: $(params.patience)}
        - {name: caTrustConfigMapName, value: $(params.caTrustConfigMapName)}
        - {name: caTrustConfigMapKey, value: $(params.caTrustConfigMapKey)}
        - {name: caCertPath, value: $(params.caCertPath)}

    - name: cpo-override-check
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.taskGitUrl)}
          - {name: revision, value: $(params.taskGitRevision)}
          - {name: pathInRepo, value: tasks/cpo-override-check/cpo-override-check.yaml}
      params:
        - {name: snapshotPath, value: $(tasks.collect-data.results.snapshotSpec)}
        - {name: dataPath, value: $(tasks.collect-data.results.data)}
        - {name: sourceDataArtifact, value: $(tasks.apply-mapping.results.sourceDataArtifact)}
        - {name: release, value: $(params.release)}
        - {name: pipelineRun, value: $(context.pipelineRun.namespace)/$(context.pipelineRun.name)}
        - {name: patience, value: $(params.patience)}
        - {name: caTrustConfigMapName, value: $(params.caTrustConfigMapName)}
        - {name: caTrustConfigMapKey, value: $(params.caTrustConfigMapKey)}
        - {name: caCertPath, value: $(params.caCertPath)}

    - name: tag-image
      # Nothing uses the results of the check, so only this makes tag-image wait for it.
      runAfter: [cpo-override-check]
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.taskGitUrl)}
          - {name: revision, value: $(params.taskGitRevision)}
          - {name: pathInRepo, value: tasks/tag-image/tag-image.yaml}
      params:
        - {name: snapshotPath, value: $(tasks.collect-data.results.snapshotSpec)}
        - {name: dataPath, value: $(tasks.collect-data.results.data)}
        - {name: releasePath, value: $(tasks.collect-data.results.release)}
        - {name: snapshotName, value: $(tasks.collect-data.results.snapshotName)}
        - {name: resultsDir, value: $(tasks.collect-data.results.resultsDir)}
        - {name: ci-cluster-credentials-secret, value: $(params.ci-cluster-credentials-secret)}
        - {name: dryRun, value: $(params.dryRun)}
        - {name: destinationImagestream, value: $(params.destinationImagestream)}
        - {name: force, value: $(params.force)}
        - {name: sourceDataArtifact, value: $(tasks.apply-mapping.results.sourceDataArtifact)}
        - {name: ociStorage, value: $(params.ociStorage)}
        - {name: release, value: $(params.release)}
        - {name: pipelineRun, value: $(context.pipelineRun.namespace)/$(context.pipelineRun.name)}
        - {name: patience, value: $(params.patience)}
        - {name: caTrustConfigMapName, value: $(params.caTrustConfigMapName)}
        - {name: caTrustConfigMapKey, value: $(params.caTrustConfigMapKey)}
        - {name: caCertPath, value: $(params.caCertPath)}
