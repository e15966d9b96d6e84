apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: hypershift-nightly-rollout
  labels:
    app.kubernetes.io/version: "0.2.0"
  annotations:
    tekton.dev/displayName: HyperShift nightly rollout
    tekton.dev/categories: Publishing
    tekton.dev/tags: konflux,release,hypershift
    tekton.dev/pipelines.minVersion: "1.0.0"
    tekton.dev/platforms: linux/amd64,linux/arm64
spec:
  description: |-
    Rolls the nightly of a promoted Release out to clusters that ACM manages.

    The ReleasePlanAdmission names the clusters. The nightly must be Accepted.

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
    - name: hub-credentials-secret
      description: The Secret whose key kubeconfig has the hub as its current context, and a context named after each cluster.
      default: hypershift-hub-credentials
    - name: ci-cluster-credentials-secret
      description: The Secret whose key kubeconfig reads the CI cluster.
      default: hypershift-ci-reader-credentials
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
      description: Check everything, log the change, and write nothing.
      default: "false"
    - name: force
      description: Go on even if the Release has finished, the digest was backed out, or a cluster is held.
      default: "false"

  results:
    - name: nightly
      description: The nightly's tag.
      value: $(tasks.rollout-operator.results.nightly)
    - name: image
      description: Its image, by digest.
      value: $(tasks.rollout-operator.results.image)
    - name: verified
      description: How many clusters were seen to run it.
      value: $(tasks.rollout-operator.results.verified)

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

    - name: rollout-operator
      # Older releases of Tekton stop a task after an hour, whatever its run allows. The admission's timeouts still hold.
      timeout: 168h
      taskRef:
        resolver: git
        params:
          - {name: url, value: $(params.taskGitUrl)}
          - {name: revision, value: $(params.taskGitRevision)}
          - {name: pathInRepo, value: tasks/rollout-operator/rollout-operator.yaml}
      params:
        - {name: snapshotPath, value: $(tasks.collect-data.results.snapshotSpec)}
        - {name: dataPath, value: $(tasks.collect-data.results.data)}
        - {name: releasePath, value: $(tasks.collect-data.results.release)}
        - {name: hub-credentials-secret, value: $(params.hub-credentials-secret)}
        - {name: ci-cluster-credentials-secret, value: $(params.ci-cluster-credentials-secret)}
        - {name: dryRun, value: $(params.dryRun)}
        - {name: force, value: $(params.force)}
        - {name: sourceDataArtifact, value: $(tasks.collect-data.results.sourceDataArtifact)}
        - {name: release, value: $(params.release)}
        - {name: pipelineRun, value: $(context.pipelineRun.namespace)/$(context.pipelineRun.name)}
        - {name: patience, value: $(params.patience)}
        - {name: caTrustConfigMapName, value: $(params.caTrustConfigMapName)}
        - {name: caTrustConfigMapKey, value: $(params.caTrustConfigMapKey)}
        - {name: caCertPath, value: $(params.caCertPath)}
