# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: tag-image
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: tag-image
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: snapshotPath
      type: string
      description: The path of the mapped snapshot within dataDir.
    - name: dataPath
      type: string
      description: The path of the merged data.
    - name: releasePath
      type: string
      description: The path of the Release.
    - name: snapshotName
      type: string
      description: The Snapshot's name, which the release controller needs to promote the nightly.
    - name: resultsDir
      type: string
      description: The directory within dataDir that gets the full list of tags.
      default: ""
    - name: dryRun
      type: string
      description: Plan and check everything, and write nothing.
      default: "false"
    - name: destinationImagestream
      type: string
      description: Tag into this namespace/name instead of the mapping's destinations.
      default: ""
    - name: force
      type: string
      description: Tag a watched stream even if this is not the Release's own run, or the Release has finished.
      default: "false"
    - name: provenanceVerdict
      type: string
      description: The result verdict of verify-provenance. Without it, an admission that has settings for that task is refused.
      default: ""
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig logs in to the CI cluster.
      default: hypershift-ci-cluster-credentials
    - name: sourceDataArtifact
      type: string
      description: 'The artifact that holds dataDir: an earlier task''s result of the same name.'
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
      default: ""
    - name: pipelineRun
      type: string
      description: This run, as namespace/name. Only the Release's own run records anything on it.
      default: ""
    - name: pipelineTask
      type: string
      description: The name under which a failure is recorded, if the Pipeline calls this task by another than its own.
      default: ""
  description: |-
    Tags each mapped component into the imagestream that the release controller gates.

    A tag's name is the component's release-version, or else what git describe says of its commit, and a
    UTC timestamp. Everything is planned and checked before the first write. Tags are only ever created, a rerun adds only
    what is missing, and success means that the stream was seen to hold each image.

    Only the Release's own run, as named by pipelineRun, may tag a watched stream. It records the tags in
    status.artifacts.
  steps:
    - name: tag-image
      image: example.com/nightshift/tag-image:unpublished
      command:
        - /tag-image
      args:
        - --snapshotPath=$(params.snapshotPath)
        - --dataPath=$(params.dataPath)
        - --releasePath=$(params.releasePath)
        - --snapshotName=$(params.snapshotName)
        - --resultsDir=$(params.resultsDir)
        - --dryRun=$(params.dryRun)
        - --destinationImagestream=$(params.destinationImagestream)
        - --force=$(params.force)
        - --provenanceVerdict=$(params.provenanceVerdict)
        - --ci-cluster-credentials-secret=$(params.ci-cluster-credentials-secret)
        - --sourceDataArtifact=$(params.sourceDataArtifact)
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
        - --ci-kubeconfig=/credentials/kubeconfig
        - --results-dir=/tekton/results
      env:
        - name: HOME
          value: /tekton/home
        - name: GOMEMLIMIT
          value: 160MiB
      computeResources:
        limits:
          memory: 256Mi
        requests:
          cpu: 50m
          memory: 256Mi
      volumeMounts:
        - name: workdir
          mountPath: /var/workdir
        - name: tmp
          mountPath: /tmp
        - name: trusted-ca
          readOnly: true
          mountPath: /mnt/trusted-ca
        - name: ci-kubeconfig
          readOnly: true
          mountPath: /credentials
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
    - name: ci-kubeconfig
      secret:
        secretName: $(params.ci-cluster-credentials-secret)
        items:
          - key: kubeconfig
            path: kubeconfig
        optional: true
  results:
    - name: timestamp
      type: string
      description: The timestamp that ends the tags' names.
    - name: tags
      type: string
      description: 'JSON: count, and in tags as many namespace/stream:tag as fit. The log and resultsDir have them all.'
    - name: sourceDataArtifact
      type: string
      description: The artifact that holds dataDir, if resultsDir was written.
