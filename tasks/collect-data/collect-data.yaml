# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: collect-data
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: collect-data
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: releasePlan
      type: string
      description: The ReleasePlan, as namespace/name.
    - name: releasePlanAdmission
      type: string
      description: The ReleasePlanAdmission, as namespace/name.
    - name: releaseServiceConfig
      type: string
      description: The ReleaseServiceConfig, as namespace/name.
    - name: snapshot
      type: string
      description: The Snapshot, as namespace/name.
    - name: subdirectory
      type: string
      description: The directory within dataDir to write to.
      default: ""
    - name: dataDir
      type: string
      description: The directory that holds the release's documents.
      default: /var/workdir/release
    - name: ociStorage
      type: string
      description: The repository through which dataDir travels between pods, or 'empty' if the tasks share it already.
      default: empty
    - name: ociArtifactExpiresAfter
      type: string
      description: When the registry may delete the artifact; empty for never.
      default: 1d
    - name: orasOptions
      type: string
      description: Of the options of oras, --insecure and --plain-http are honoured.
      default: ""
    - name: trustedArtifactsDebug
      type: string
      description: Any value logs the files that travel.
      default: ""
    - name: taskGitUrl
      type: string
      description: Ignored. Konflux's pipelines pass it.
      default: ""
    - name: taskGitRevision
      type: string
      description: Ignored. Konflux's pipelines pass it.
      default: ""
    - name: caTrustConfigMapName
      type: string
      description: The ConfigMap that holds extra certificate authorities. It need not exist.
      default: trusted-ca
    - name: caTrustConfigMapKey
      type: string
      description: The key of the bundle in that ConfigMap.
      default: ca-bundle.crt
    - name: caCertPath
      type: string
      description: The bundle's file. Its certificates are trusted as well as the system's.
      default: /mnt/trusted-ca/ca-bundle.crt
    - name: patience
      type: string
      description: How long to keep retrying while a server is down. With 0s a request is tried six times, in about ten seconds.
      default: 0s
    - name: release
      type: string
      description: The Release, as namespace/name. A failure is recorded on it.
    - name: pipelineRun
      type: string
      description: This run, as namespace/name. Only the Release's own run records anything on it.
      default: ""
    - name: pipelineTask
      type: string
      description: The name under which a failure is recorded, if the Pipeline calls this task by another than its own.
      default: ""
  description: |-
    Saves the objects of a release, and their merged data, for the tasks that follow.

    Data is merged from the collectors, the Release, the ReleasePlan and the ReleasePlanAdmission, weakest
    first. Only the admission may set the nightshift section, or a mapped component's containerImage, source,
    destination-imagestream or release-version.
  steps:
    - name: collect-data
      image: example.com/nightshift/collect-data:unpublished
      command:
        - /collect-data
      args:
        - --releasePlan=$(params.releasePlan)
        - --releasePlanAdmission=$(params.releasePlanAdmission)
        - --releaseServiceConfig=$(params.releaseServiceConfig)
        - --snapshot=$(params.snapshot)
        - --subdirectory=$(params.subdirectory)
        - --dataDir=$(params.dataDir)
        - --ociStorage=$(params.ociStorage)
        - --ociArtifactExpiresAfter=$(params.ociArtifactExpiresAfter)
        - --orasOptions=$(params.orasOptions)
        - --trustedArtifactsDebug=$(params.trustedArtifactsDebug)
        - --taskGitUrl=$(params.taskGitUrl)
        - --taskGitRevision=$(params.taskGitRevision)
        - --caTrustConfigMapName=$(params.caTrustConfigMapName)
        - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
        - --caCertPath=$(params.caCertPath)
        - --patience=$(params.patience)
        - --release=$(params.release)
        - --pipelineRun=$(params.pipelineRun)
        - --pipelineTask=$(params.pipelineTask)
        - --results-dir=/tekton/results
      env:
        - name: HOME
          value: /tekton/home
        - name: GOMEMLIMIT
          value: 80MiB
      computeResources:
        limits:
          memory: 128Mi
        requests:
          cpu: 50m
          memory: 128Mi
      volumeMounts:
        - name: workdir
          mountPath: /var/workdir
        - name: tmp
          mountPath: /tmp
        - name: trusted-ca
          readOnly: true
          mountPath: /mnt/trusted-ca
      securityContext:
        capabilities:
          drop:
            - ALL
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
  volumes:
    - name: workdir
      emptyDir: {}
    - name: tmp
      emptyDir: {}
    - name: trusted-ca
      configMap:
        name: $(params.caTrustConfigMapName)
        items:
          - key: $(params.caTrustConfigMapKey)
            path: ca-bundle.crt
        optional: true
  results:
    - name: release
      type: string
      description: The path of the Release within dataDir.
    - name: releasePlan
      type: string
      description: The path of the ReleasePlan.
    - name: releasePlanAdmission
      type: string
      description: The path of the ReleasePlanAdmission.
    - name: releaseServiceConfig
      type: string
      description: The path of the ReleaseServiceConfig.
    - name: snapshotSpec
      type: string
      description: The path of the Snapshot's spec.
    - name: data
      type: string
      description: The path of the merged data.
    - name: resultsDir
      type: string
      description: The path of an empty directory for later tasks' reports.
    - name: singleComponentMode
      type: string
      description: That key of the data, or false.
    - name: snapshotName
      type: string
      description: The Snapshot's name.
    - name: snapshotNamespace
      type: string
      description: The Snapshot's namespace.
    - name: snapshotBuildId
      type: string
      description: The PipelineRun that built the Snapshot, if it is known.
    - name: releasePipelineMetadata
      type: string
      description: Where the admission's Pipeline comes from, as JSON.
    - name: subdirectory
      type: string
      description: The param of the same name.
    - name: sourceDataArtifact
      type: string
      description: The artifact that holds dataDir.
