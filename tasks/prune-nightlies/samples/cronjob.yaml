# Generated from pipelines/nightshift.yaml by `make generate`.
# A run that fails is not retried: the next one is the retry.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: prune-nightlies
  namespace: crt-redhat-acm-tenant
spec:
  schedule: 37 3 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 1800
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
                secretName: hypershift-ci-pruner-credentials
                items:
                  - key: kubeconfig
                    path: kubeconfig
                optional: true
          containers:
            - name: prune-nightlies
              image: example.com/nightshift/prune-nightlies:unpublished
              command: [/prune-nightlies]
              args: [--imagestream=hypershift/hypershift-operator-main-nightly, --older-than=720h]
              env:
                - name: HOME
                  value: /tekton/home
                - name: GOMEMLIMIT
                  value: 80MiB
              resources:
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
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                capabilities:
                  drop: [ALL]
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
          restartPolicy: Never
          serviceAccountName: nightly-pruner
