# Generated from ../nightly-rollout/nightly-rollout.yaml by `make generate`.
apiVersion: tekton.dev/v1
kind: Pipeline
metadata:
  name: hypershift-nightly-rollout-single-pod
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    tekton.dev/categories: Publishing
    tekton.dev/displayName: HyperShift nightly rollout, in one pod
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  description: |-
    Rolls the nightly of a promoted Release out to clusters that ACM manages.

    The ReleasePlanAdmission names the clusters. The nightly must be Accepted.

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
          - name: hub-credentials-secret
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
          - name: rollout-operator
            image: example.com/nightshift/rollout-operator:unpublished
            command:
              - /rollout-operator
            args:
              - --snapshotPath=$(steps.collect-data.results.snapshotSpec)
              - --dataPath=$(steps.collect-data.results.data)
              - --releasePath=$(steps.collect-data.results.release)
              - --dryRun=$(params.dryRun)
              - --force=$(params.force)
              - --hub-credentials-secret=$(params.hub-credentials-secret)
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
              - --hub-kubeconfig=/credentials/hub/kubeconfig
              - --ci-kubeconfig=/credentials/ci/kubeconfig
              - --results-dir=/tekton/steps/step-rollout-operator/results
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
            timeout: 168h0m0s
            results:
              - name: nightly
                type: string
              - name: image
                type: string
              - name: verified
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
          - name: rollout-operator-nightly
            type: string
            value: $(steps.rollout-operator.results.nightly)
          - name: rollout-operator-image
            type: string
            value: $(steps.rollout-operator.results.image)
          - name: rollout-operator-verified
            type: string
            value: $(steps.rollout-operator.results.verified)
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
        - name: hub-credentials-secret
          value: $(params.hub-credentials-secret)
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
    - name: hub-credentials-secret
      type: string
      description: The Secret whose key kubeconfig has the hub as its current context, and a context named after each cluster.
      default: hypershift-hub-credentials
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig reads the CI cluster.
      default: hypershift-ci-reader-credentials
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
      description: Check everything, log the change, and write nothing.
      default: "false"
    - name: force
      type: string
      description: Go on even if the Release has finished, the digest was backed out, or a cluster is held.
      default: "false"
  results:
    - name: nightly
      description: The nightly's tag.
      value: $(tasks.release.results.rollout-operator-nightly)
    - name: image
      description: Its image, by digest.
      value: $(tasks.release.results.rollout-operator-image)
    - name: verified
      description: How many clusters were seen to run it.
      value: $(tasks.release.results.rollout-operator-verified)
