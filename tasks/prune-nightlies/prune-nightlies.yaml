# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: prune-nightlies
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: prune-nightlies
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: imagestream
      type: string
      description: The stream of nightlies, as namespace/name. Unless component or tag is set, the other destinations of its admission are pruned too.
      default: hypershift/hypershift-operator-main-nightly
    - name: older-than
      type: string
      description: How long a skipped tag or a failed import stays. 720h is 30 days.
      default: 720h
    - name: component
      type: string
      description: The component whose tags are pruned. If empty, those of all.
      default: ""
    - name: tag
      type: string
      description: A tag whose import has hung. If set, only that tag is deleted.
      default: ""
    - name: dryRun
      type: string
      description: List the tags, and delete none.
      default: "false"
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig logs in to the CI cluster.
      default: hypershift-ci-pruner-credentials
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
    Deletes old skipped tags and failed imports, so that the stream never fills up.

    The release controller removes only what it has adopted. This task deletes the oldest first, and
    never an adopted image, or a tag that is marked keep or has changed since the stream was read. It works on a stream
    that is full, and can be stopped and run again. samples/ runs it as a CronJob, with an account that cannot
    create a tag.
  steps:
    - name: prune-nightlies
      image: example.com/nightshift/prune-nightlies:unpublished
      command:
        - /prune-nightlies
      args:
        - --imagestream=$(params.imagestream)
        - --older-than=$(params.older-than)
        - --component=$(params.component)
        - --tag=$(params.tag)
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
    - name: deleted
      type: string
      description: How many tags this run deleted.
    - name: remaining
      type: string
      description: How many tags the streams have left; 0 if they could not be read.
