# Generated from pipelines/nightshift.yaml by `make generate`.
# A run that fails is not retried: the next one is the retry.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: promote-accepted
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
                secretName: hypershift-ci-promoter-credentials
                items:
                  - key: kubeconfig
                    path: kubeconfig
                optional: true
          containers:
            - name: promote-accepted
              image: example.com/nightshift/promote-accepted:unpublished
              command: [/promote-accepted]
              args:
                - --imagestream=hypershift/hypershift-operator-main-nightly
                - --releasePlan=hypershift-accepted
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
              terminationMessagePolicy: FallbackToLogsOnError
              securityContext:
                capabilities:
                  drop: [ALL]
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
          restartPolicy: Never
          serviceAccountName: nightly-promoter
