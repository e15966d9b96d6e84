# Generated from ../nightly-release-tag/nightly-release-tag.yaml by `make generate`.
apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: hypershift-nightly-release-tag-single-pod
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    tekton.dev/categories: Publishing
    tekton.dev/displayName: HyperShift nightly release tag, in one pod
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  description: |-
    Publishes the images of a Konflux Release as nightlies.

    Each component that the ReleasePlanAdmission maps is tagged into an imagestream on the CI cluster, where the
    OpenShift release controller verifies it.

    The tasks are steps of one pod and share a volume, so no artifact registry or push secret is needed.
  tasks:
    - name: release
      taskSpec:
        params:
          - name: release
            type: string
          - name: releasePlan
            type: string
          - name: releasePlanAdmission
            type: string
          - name: releaseServiceConfig
            type: string
          - name: snapshot
            type: string
          - name: ci-cluster-credentials-secret
            type: string
          - name: patience
            type: string
          - name: caTrustConfigMapName
            type: string
          - name: caTrustConfigMapKey
            type: string
          - name: caCertPath
            type: string
          - name: dryRun
            type: string
          - name: destinationImagestream
            type: string
          - name: force
            type: string
        steps:
          - name: verify-access-to-resources
            image: example.com/nightshift/verify-access:unpublished
            command:
              - /verify-access
            args:
              - --releasePlan=$(params.releasePlan)
              - --releasePlanAdmission=$(params.releasePlanAdmission)
              - --releaseServiceConfig=$(params.releaseServiceConfig)
              - --snapshot=$(params.snapshot)
              - --requireInternalServices=false
              - --caTrustConfigMapName=$(params.caTrustConfigMapName)
              - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
              - --caCertPath=$(params.caCertPath)
              - --patience=$(params.patience)
              - --release=$(params.release)
              - --pipelineRun=$(context.pipelineRun.namespace)/$(context.pipelineRun.name)
              - --pipelineTask=verify-access-to-resources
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
          - name: collect-data
            image: example.com/nightshift/collect-data:unpublished
            command:
              - /collect-data
            args:
              - --releasePlan=$(params.releasePlan)
              - --releasePlanAdmission=$(params.releasePlanAdmission)
              - --releaseServiceConfig=$(params.releaseServiceConfig)
              - --snapshot=$(params.snapshot)
              - --subdirectory=
              - --dataDir=/var/workdir/release
              - --ociStorage=empty
              - --ociArtifactExpiresAfter=1d
              - --orasOptions=
              - --trustedArtifactsDebug=
              - --taskGitUrl=
              - --taskGitRevision=
              - --caTrustConfigMapName=$(params.caTrustConfigMapName)
              - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
              - --caCertPath=$(params.caCertPath)
              - --patience=$(params.patience)
              - --release=$(params.release)
              - --pipelineRun=$(context.pipelineRun.namespace)/$(context.pipelineRun.name)
              - --pipelineTask=
              - --results-dir=/tekton/steps/step-collect-data/results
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
            results:
              - name: release
                type: string
              - name: releasePlan
                type: string
              - name: releasePlanAdmission
                type: string
              - name: releaseServiceConfig
                type: string
              - name: snapshotSpec
                type: string
              - name: data
                type: string
              - name: resultsDir
                type: string
              - name: singleComponentMode
                type: string
              - name: snapshotName
                type: string
              - name: snapshotNamespace
                type: string
              - name: snapshotBuildId
                type: string
              - name: releasePipelineMetadata
                type: string
              - name: subdirectory
                type: string
              - name: sourceDataArtifact
                type: string
          - name: apply-mapping
            image: example.com/nightshift/apply-mapping:unpublished
            command:
              - /apply-mapping
            args:
              - --snapshotPath=$(steps.collect-data.results.snapshotSpec)
              - --dataPath=$(steps.collect-data.results.data)
              - --failOnEmptyResult=true
              - --addImplicitTimestampTag=false
              - --inspectImages=false
              - --sourceDataArtifact=
              - --dataDir=/var/workdir/release
              - --ociStorage=empty
              - --ociArtifactExpiresAfter=1d
              - --orasOptions=
              - --trustedArtifactsDebug=
              - --taskGitUrl=
              - --taskGitRevision=
              - --caTrustConfigMapName=$(params.caTrustConfigMapName)
              - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
              - --caCertPath=$(params.caCertPath)
              - --patience=$(params.patience)
              - --release=$(params.release)
              - --pipelineRun=$(context.pipelineRun.namespace)/$(context.pipelineRun.name)
              - --pipelineTask=
              - --results-dir=/tekton/steps/step-apply-mapping/results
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
            securityContext:
              capabilities:
                drop:
                  - ALL
              runAsNonRoot: true
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
            results:
              - name: mapped
                type: string
              - name: sourceDataArtifact
                type: string
          - name: cpo-override-check
            image: example.com/nightshift/cpo-override-check:unpublished
            command:
              - /cpo-override-check
            args:
              - --snapshotPath=$(steps.collect-data.results.snapshotSpec)
              - --dataPath=$(steps.collect-data.results.data)
              - --sourceDataArtifact=
              - --dataDir=/var/workdir/release
              - --ociStorage=empty
              - --ociArtifactExpiresAfter=1d
              - --orasOptions=
              - --trustedArtifactsDebug=
              - --taskGitUrl=
              - --taskGitRevision=
              - --caTrustConfigMapName=$(params.caTrustConfigMapName)
              - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
              - --caCertPath=$(params.caCertPath)
              - --patience=$(params.patience)
              - --release=$(params.release)
              - --pipelineRun=$(context.pipelineRun.namespace)/$(context.pipelineRun.name)
              - --pipelineTask=
              - --results-dir=/tekton/steps/step-cpo-override-check/results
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
            securityContext:
              capabilities:
                drop:
                  - ALL
              runAsNonRoot: true
              readOnlyRootFilesystem: true
              allowPrivilegeEscalation: false
            results:
              - name: verdict
                type: string
              - name: errors
                type: string
              - name: warnings
                type: string
              - name: infos
                type: string
              - name: TEST_OUTPUT
                type: string
          - name: tag-image
            image: example.com/nightshift/tag-image:unpublished
            command:
              - /tag-image
            args:
              - --snapshotPath=$(steps.collect-data.results.snapshotSpec)
              - --dataPath=$(steps.collect-data.results.data)
              - --releasePath=$(steps.collect-data.results.release)
              - --snapshotName=$(steps.collect-data.results.snapshotName)
              - --resultsDir=$(steps.collect-data.results.resultsDir)
              - --dryRun=$(params.dryRun)
              - --destinationImagestream=$(params.destinationImagestream)
              - --force=$(params.force)
              - --provenanceVerdict=
              - --ci-cluster-credentials-secret=$(params.ci-cluster-credentials-secret)
              - --sourceDataArtifact=
              - --dataDir=/var/workdir/release
              - --ociStorage=empty
              - --ociArtifactExpiresAfter=1d
              - --orasOptions=
              - --trustedArtifactsDebug=
              - --taskGitUrl=
              - --taskGitRevision=
              - --caTrustConfigMapName=$(params.caTrustConfigMapName)
              - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
              - --caCertPath=$(params.caCertPath)
              - --patience=$(params.patience)
              - --release=$(params.release)
              - --pipelineRun=$(context.pipelineRun.namespace)/$(context.pipelineRun.name)
              - --pipelineTask=
              - --ci-kubeconfig=/credentials/kubeconfig
              - --results-dir=/tekton/steps/step-tag-image/results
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
            results:
              - name: timestamp
                type: string
              - name: tags
                type: string
              - name: sourceDataArtifact
                type: string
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
          - name: tag-image-timestamp
            type: string
            value: $(steps.tag-image.results.timestamp)
          - name: tag-image-tags
            type: string
            value: $(steps.tag-image.results.tags)
      params:
        - name: release
          value: $(params.release)
        - name: releasePlan
          value: $(params.releasePlan)
        - name: releasePlanAdmission
          value: $(params.releasePlanAdmission)
        - name: releaseServiceConfig
          value: $(params.releaseServiceConfig)
        - name: snapshot
          value: $(params.snapshot)
        - name: ci-cluster-credentials-secret
          value: $(params.ci-cluster-credentials-secret)
        - name: patience
          value: $(params.patience)
        - name: caTrustConfigMapName
          value: $(params.caTrustConfigMapName)
        - name: caTrustConfigMapKey
          value: $(params.caTrustConfigMapKey)
        - name: caCertPath
          value: $(params.caCertPath)
        - name: dryRun
          value: $(params.dryRun)
        - name: destinationImagestream
          value: $(params.destinationImagestream)
        - name: force
          value: $(params.force)
  params:
    - name: release
      type: string
      description: The Release, as namespace/name.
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
    - name: taskGitUrl
      type: string
      description: Not used in one pod.
      default: https://example.com/nightshift.git
    - name: taskGitRevision
      type: string
      description: Not used in one pod.
      default: main
    - name: ociStorage
      type: string
      description: Not used in one pod.
      default: quay.io/konflux-ci/release-service-trusted-artifacts
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig logs in to the CI cluster. Only tag-image mounts it.
      default: hypershift-ci-cluster-credentials
    - name: patience
      type: string
      description: How long a task rides out an outage of a server. A wrong input still fails at once.
      default: 3m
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
      description: Where the tasks read the bundle.
      default: /mnt/trusted-ca/ca-bundle.crt
    - name: dryRun
      type: string
      description: Plan and check everything, and write no tag.
      default: "false"
    - name: destinationImagestream
      type: string
      description: Tag into this namespace/name instead of the mapping's destinations.
      default: ""
    - name: force
      type: string
      description: Tag a watched stream even if this is not the Release's own run, or the Release has finished.
      default: "false"
  results:
    - name: timestamp
      description: The timestamp that ends the tags' names.
      value: $(tasks.release.results.tag-image-timestamp)
    - name: tags
      description: 'JSON: count, and in tags as many namespace/stream:tag as fit.'
      value: $(tasks.release.results.tag-image-tags)
