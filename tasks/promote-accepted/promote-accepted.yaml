# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: promote-accepted
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: promote-accepted
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: releasePlan
      type: string
      description: The ReleasePlan to release by, as namespace/name, or a name in the pod's namespace. It must not auto-release.
    - name: imagestream
      type: string
      description: A stream of nightlies, as namespace/name. Those of the application's other components are found by the admission.
      default: hypershift/hypershift-operator-main-nightly
    - name: component
      type: string
      description: The component whose nightlies are promoted. Needed only if the stream holds several.
      default: ""
    - name: publishKey
      type: string
      description: The key in the annotation that marks a tag as promoted. If empty, the release controller's key for this plan, or else the plan's name.
      default: ""
    - name: controller
      type: string
      description: The release controller's URL, to take verdicts from there if the ReleasePayloads may not be listed.
      default: ""
    - name: branch
      type: string
      description: The branch that a nightly's commit must be on, unless it is on a git tag. If empty, the repository's default branch.
      default: ""
    - name: dryRun
      type: string
      description: Check everything, and write nothing.
      default: "false"
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig logs in to the CI cluster.
      default: hypershift-ci-promoter-credentials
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
    Creates the Konflux Release of the newest Snapshot whose gated images are all Accepted, once.

    It passes over an image that was withdrawn under any tag, one whose commit was not merged, and one
    that is older than what it has promoted. It refuses a plan that auto-releases, and a Snapshot whose digest is not the
    tested one. If the release controller promotes by the same plan, it leaves that to the controller. samples/ runs it
    as a CronJob.
  steps:
    - name: promote-accepted
      image: example.com/nightshift/promote-accepted:unpublished
      command:
        - /promote-accepted
      args:
        - --releasePlan=$(params.releasePlan)
        - --imagestream=$(params.imagestream)
        - --component=$(params.component)
        - --publishKey=$(params.publishKey)
        - --controller=$(params.controller)
        - --branch=$(params.branch)
        - --dryRun=$(params.dryRun)
        - --ci-cluster-credentials-secret=$(params.ci-cluster-credentials-secret)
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
    - name: tag
      type: string
      description: The nightly that was chosen; empty if there is none.
    - name: release
      type: string
      description: Its Release, as namespace/name; empty if it is passed over, or the release controller is yet to promote it.
    - name: created
      type: string
      description: Whether this run created the Release.
