# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: verify-access
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: verify-access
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
    - name: requireInternalServices
      type: string
      description: Also require the right to create InternalRequests.
      default: "false"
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
    Checks that the pipeline may read the objects of its release.

    It reports every denied permission at once, each with the RBAC rule that would grant it. It does not
    check that the objects exist. An API server that cannot be reached is a failure.
  steps:
    - name: verify-access
      image: example.com/nightshift/verify-access:unpublished
      command:
        - /verify-access
      args:
        - --releasePlan=$(params.releasePlan)
        - --releasePlanAdmission=$(params.releasePlanAdmission)
        - --releaseServiceConfig=$(params.releaseServiceConfig)
        - --snapshot=$(params.snapshot)
        - --requireInternalServices=$(params.requireInternalServices)
        - --caTrustConfigMapName=$(params.caTrustConfigMapName)
        - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
        - --caCertPath=$(params.caCertPath)
        - --patience=$(params.patience)
        - --release=$(params.release)
        - --pipelineRun=$(params.pipelineRun)
        - --pipelineTask=$(params.pipelineTask)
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
