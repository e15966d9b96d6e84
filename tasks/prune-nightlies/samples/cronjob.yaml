# `make generate` and `make publish` write the container's image, command, env, resources, mounts and security context,
# and the volumes, as they do the Task's. The rest is yours. The args take the Task's params, as --name=value.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: prune-nightlies
  namespace: crt-redhat-acm-tenant
spec:
  schedule: "37 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        spec:
          serviceAccountName: nightly-pruner
          restartPolicy: Never
          containers:
            - name: prune-nightlies
              args:
                - --imagestream=hypershift/hypershift-operator-main-nightly
                - --older-than=720h
              terminationMessagePolicy: FallbackToLogsOnError
              image: example.com/nightshift/prune-nightlies:unpublished
              command:
                - /prune-nightlies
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
                secretName: hypershift-ci-pruner-credentials
                items:
                  - key: kubeconfig
                    path: kubeconfig
                optional: true
