# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: verify-provenance
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: verify-provenance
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
    - name: enterpriseContractPolicy
      type: string
      description: The policy's spec as JSON, as release-service passes it, or its namespace/name. If empty, the policy that the admission names is read.
      default: ""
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
    Lets only what Konflux built from an allowed ref become a nightly.

    Each mapped component's image must be signed, one attestation must show that a run without a failed
    task built it from the Snapshot's commit on an allowed ref, and git must agree. It does not evaluate the policy's rules.
    docs/provenance.md says what that proves.
  steps:
    - name: verify-provenance
      image: example.com/nightshift/verify-provenance:unpublished
      command:
        - /verify-provenance
      args:
        - --snapshotPath=$(params.snapshotPath)
        - --dataPath=$(params.dataPath)
        - --enterpriseContractPolicy=$(params.enterpriseContractPolicy)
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
    - name: verdict
      type: string
      description: 'pass or fail. With failOn: never it can be fail although the task succeeds.'
    - name: TEST_OUTPUT
      type: string
      description: The outcome in the JSON form of Konflux's test tasks.
