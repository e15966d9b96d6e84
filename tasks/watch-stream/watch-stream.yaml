# Generated from main.go by `make generate`.
apiVersion: tekton.dev/v1
kind: Task
metadata:
  name: watch-stream
  labels:
    app.kubernetes.io/version: 0.2.0
  annotations:
    artifacthub.io/category: integration-delivery
    artifacthub.io/license: Apache-2.0
    tekton.dev/categories: Publishing
    tekton.dev/displayName: watch-stream
    tekton.dev/pipelines.minVersion: 1.0.0
    tekton.dev/platforms: linux/amd64,linux/arm64
    tekton.dev/tags: konflux,release,hypershift
spec:
  params:
    - name: releasePlan
      type: string
      description: The ReleasePlan for nightlies or the one that promotes them, as namespace/name, or a name in the pod's namespace. If empty, that namespace is searched.
      default: ""
    - name: imagestream
      type: string
      description: The stream of nightlies, as namespace/name. The other destinations of its admission are watched too.
      default: hypershift/hypershift-operator-main-nightly
    - name: component
      type: string
      description: The component whose nightlies are meant. Needed only if the stream holds several.
      default: ""
    - name: format
      type: string
      description: slack, or json for the whole report with each message.
      default: slack
    - name: branch
      type: string
      description: The branch whose commits should become nightlies. If empty, the one that Konflux built, or else the default branch.
      default: ""
    - name: ignorePaths
      type: string
      description: The files whose change starts no build, as patterns of a .gitignore file with commas between them.
      default: ""
    - name: staleAfter
      type: string
      description: How long a commit may wait for a nightly, and a nightly for an Accepted one.
      default: 72h
    - name: stuckAfter
      type: string
      description: How long a build, tests, a pipeline or a verification may take.
      default: 12h
    - name: outageAfter
      type: string
      description: How long something may be impossible to check before that is told.
      default: 1h
    - name: url
      type: string
      description: The page to open when a message has none of its own, such as the release controller's.
      default: ""
    - name: configMap
      type: string
      description: The ConfigMap that keeps what has been told, in the plan's namespace.
      default: watch-stream
    - name: ci-cluster-credentials-secret
      type: string
      description: The Secret whose key kubeconfig reads the CI cluster.
      default: hypershift-ci-watcher-credentials
    - name: webhook-secret
      type: string
      description: The Secret whose key url is the webhook, and whose key heartbeat, if it has one, is the heartbeat.
      default: nightly-webhook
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
    Tells a webhook when nightlies stop, when they go on, and when one is rejected.

    It runs nightshift doctor, and posts what has changed since its last run. It succeeds if people have
    been told, even of a broken stream. It reads no Secret through the API, and its credential can only read. samples/ runs
    it as a CronJob, and docs/unattended.md lists its messages.
  steps:
    - name: watch-stream
      image: example.com/nightshift/watch-stream:unpublished
      command:
        - /watch-stream
      args:
        - --releasePlan=$(params.releasePlan)
        - --imagestream=$(params.imagestream)
        - --component=$(params.component)
        - --format=$(params.format)
        - --branch=$(params.branch)
        - --ignorePaths=$(params.ignorePaths)
        - --staleAfter=$(params.staleAfter)
        - --stuckAfter=$(params.stuckAfter)
        - --outageAfter=$(params.outageAfter)
        - --url=$(params.url)
        - --configMap=$(params.configMap)
        - --ci-cluster-credentials-secret=$(params.ci-cluster-credentials-secret)
        - --webhook-secret=$(params.webhook-secret)
        - --caTrustConfigMapName=$(params.caTrustConfigMapName)
        - --caTrustConfigMapKey=$(params.caTrustConfigMapKey)
        - --caCertPath=$(params.caCertPath)
        - --patience=$(params.patience)
        - --release=$(params.release)
        - --pipelineRun=$(params.pipelineRun)
        - --pipelineTask=$(params.pipelineTask)
        - --ci-kubeconfig=/credentials/kubeconfig
        - --webhook-file=/webhook/url
        - --heartbeat-file=/heartbeat/url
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
        - name: webhook-file
          readOnly: true
          mountPath: /webhook
        - name: heartbeat-file
          readOnly: true
          mountPath: /heartbeat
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
    - name: webhook-file
      secret:
        secretName: $(params.webhook-secret)
        items:
          - key: url
            path: url
        optional: true
    - name: heartbeat-file
      secret:
        secretName: $(params.webhook-secret)
        items:
          - key: heartbeat
            path: url
        optional: true
  results:
    - name: broken
      type: string
      description: The name of the first broken link; empty if there is none.
    - name: sent
      type: string
      description: How many messages this run sent.
