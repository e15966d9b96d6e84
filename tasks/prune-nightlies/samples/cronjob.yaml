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
          automountServiceAccountToken: false
          restartPolicy: Never
          containers:
            - name: prune-nightlies
              args:
                - --imagestream=hypershift/hypershift-operator-main-nightly
                - --older-than=720h
              terminationMessagePolicy: FallbackToLogsOnError
