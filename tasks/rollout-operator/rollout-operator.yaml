# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: rollout-operator
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: rollout-operator
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: snapshotPath
      type: string
      description: The path of the snapshot within dataDir.
    - name: dataPath
      type: string
      description: The path of the merged data.
    - name: releasePath
      type: string
      description: The path of the Release.
    - name: dryRun
      type: string
      description: Check everything, log the change, and write nothing.
      default: "false"
    - name: force
      type: string
      description: Go on even if the Release has finished, the digest was backed out, or a cluster is held.
      default: "false"
    - name: hub-credentials-secret
      type: string
      description: The Secret whose key kubeconfig has the hub as its current context, and a context named after each cluster.
      default: hypershift-hub-credentials
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig reads the CI cluster. Not needed with the setting controller.
      default: hypershift-ci-reader-credentials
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
    Rolls the nightly of a promoted Release out to clusters that ACM manages.

    It checks again that the nightly may ship and is the Snapshot's image. Then it does what
    nightshift rollout configmap does: cluster by cluster or in waves, it sets the override on the hub and waits until the
    operator has rolled out. It stops at the first failure, and undoes nothing unless onFailure says so.
  steps:
    - name: rollout-operator
      image: example.com/nightshift/rollout-operator:unpublished
      command:
        - /rollout-operator
      args:
        - --snapshotPath=$(params.snapshotPath)
        - --dataPath=$(params.dataPath)
        - --releasePath=$(params.releasePath)
        - --dryRun=$(params.dryRun)
        - --force=$(params.force)
        - --hub-credentials-secret=$(params.hub-credentials-secret)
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
        - --hub-kubeconfig=/credentials/hub/kubeconfig
        - --ci-kubeconfig=/credentials/ci/kubeconfig
        - --results-dir=/tekton/results
      env:
        - name: HOME
          value: /tekton/home
        - name: GOMEMLIMIT
          value: 120MiB
      computeResources:
        limits:
          memory: 192Mi
        requests:
          cpu: 50m
          memory: 192Mi
      volumeMounts:
        - name: workdir
          mountPath: /var/workdir
        - name: tmp
          mountPath: /tmp
        - name: trusted-ca
          readOnly: true
          mountPath: /mnt/trusted-ca
        - name: hub-kubeconfig
          readOnly: true
          mountPath: /credentials/hub
        - name: ci-kubeconfig
          readOnly: true
          mountPath: /credentials/ci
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
    - name: hub-kubeconfig
      secret:
        secretName: $(params.hub-credentials-secret)
        items:
          - key: kubeconfig
            path: kubeconfig
        optional: true
    - name: ci-kubeconfig
      secret:
        secretName: $(params.ci-cluster-credentials-secret)
        items:
          - key: kubeconfig
            path: kubeconfig
        optional: true
  results:
    - name: nightly
      type: string
      description: The nightly's tag.
    - name: image
      type: string
      description: Its image, by digest.
    - name: verified
      type: string
      description: How many clusters were seen to run it.
