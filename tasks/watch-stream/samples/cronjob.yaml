# `make generate` and `make publish` write the container's image, command, env, resources, mounts and security context,
# and the volumes, as they do the Task's. The rest is yours. The args take the Task's params, as --name=value.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: watch-stream
  namespace: crt-redhat-acm-tenant
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 600
      template:
        spec:
          serviceAccountName: nightly-watcher
          restartPolicy: Never
          containers:
            - name: watch-stream
              args:
                - --imagestream=hypershift/hypershift-operator-main-nightly
                # The files for whose change your build does not run.
                - --ignorePaths=/docs/,/examples/,/enhancements/,/contrib/,/.tekton/,*.md,OWNERS,PROJECT,LICENSE,.gitignore,renovate.json
              terminationMessagePolicy: FallbackToLogsOnError
              image: example.com/nightshift/watch-stream:unpublished
              command:
                - /watch-stream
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
