# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: release-manifests
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: release-manifests
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: repository
      type: string
      description: The URL of the repository that is being built.
    - name: commit
      type: string
      description: The full id of the commit.
    - name: commitTime
      type: string
      description: The commit's time, in seconds since 1970 or in RFC 3339.
    - name: image
      type: string
      description: The image that is being built. It must differ from commit to commit, as a tag with the commit in it does.
    - name: component
      type: string
      description: What the changelog calls the image.
      default: hypershift-operator
    - name: context
      type: string
      description: The directory within dataDir that gets release-manifests/image-references.
      default: .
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
    Renders the file from which the release controller makes a nightly's changelog.

    In a Konflux build, use samples/Containerfile instead, which renders the same file from build arguments:
    Conforma refuses a build whose source has passed through a task that it does not trust. docs/runbooks.md has the recipe.

    In another build pipeline, this task goes between the clone and the build. oc reads only an image's last layer,
    so the Containerfile must end with COPY release-manifests/ /release-manifests/.

    The source comes and goes as a trusted artifact, so it may have no link that leaves it, and at most 1 GiB and 100,000
    entries. For another source, give none and pass the result imageReferences to the build as an argument.
  steps:
    - name: release-manifests
      image: example.com/nightshift/release-manifests:unpublished
      command:
        - /release-manifests
      args:
        - --repository=$(params.repository)
        - --commit=$(params.commit)
        - --commitTime=$(params.commitTime)
        - --image=$(params.image)
        - --component=$(params.component)
        - --context=$(params.context)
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
        - --results-dir=/tekton/results
      env:
        - name: HOME
          value: /tekton/home
        - name: GOMEMLIMIT
          value: 40MiB
      computeResources:
        limits:
          memory: 64Mi
        requests:
          cpu: 50m
          memory: 64Mi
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
    - name: imageReferences
      type: string
      description: The file's content, one line of JSON, for a build that takes it as an argument.
    - name: sourceDataArtifact
      type: string
      description: The artifact that holds dataDir.
