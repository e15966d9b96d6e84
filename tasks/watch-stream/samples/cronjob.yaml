# Generated from pipelines/nightshift.yaml by `make generate`.
# A run that fails is not retried: the next one is the retry.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: watch-stream
  namespace: crt-redhat-acm-tenant
spec:
  schedule: '*/15 * * * *'
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 600
      backoffLimit: 0
      template:
        spec:
          volumes:
            - name: workdir
              emptyDir: {}
            - name: tmp
              emptyDir: {}
            - name: trusted-ca
              configMap:
                name: trusted-ca
                items:
                  - key: ca-bundle.crt
                    path: ca-bundle.crt
                optional: true
            - name: ci-kubeconfig
              secret:
                secretName: hypershift-ci-watcher-credentials
                items:
                  - key: kubeconfig
                    path: kubeconfig
                optional: true
            - name: webhook-file
              secret:
                secretName: nightly-webhook
                items:
                  - key: url
                    path: url
                optional: true
            - name: heartbeat-file
              secret:
                secretName: nightly-webhook
                items:
                  - key: heartbeat
                    path: url
                optional: true
          containers:
            - name: watch-stream
              image: example.com/nightshift/watch-stream:unpublished
              command: [/watch-stream]
              args:
                - --imagestream=hypershift/hypershift-operator-main-nightly
                - --ignorePaths=/docs/,/examples/,/enhancements/,/contrib/,/.tekton/,*.md,OWNERS,PROJECT,LICENSE,.gitignore,renovate.json
              env:
                - name: HOME
                  value: /tekton/home
                - name: GOMEMLIMIT
                  value: 120MiB
              resources:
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
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                capabilities:
                  drop: [ALL]
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
          restartPolicy: Never
          serviceAccountName: nightly-watcher
