apiVersion: batch/v1
kind: CronJob
metadata:
  name: promote-accepted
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
          serviceAccountName: nightly-promoter
          restartPolicy: Never
          containers:
            - name: promote-accepted
              # After `make publish`, take the image from ../promote-accepted.yaml.
              image: example.com/nightshift/promote-accepted
              command: [/promote-accepted]
              args:
                - --releasePlan=crt-redhat-acm-tenant/hypershift-accepted
                - --imagestream=hypershift/hypershift-operator-main-nightly
              terminationMessagePolicy: FallbackToLogsOnError
              resources:
                requests: {cpu: 50m, memory: 192Mi}
                limits: {memory: 192Mi}
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: ci-kubeconfig, mountPath: /credentials, readOnly: true}
                - {name: trusted-ca, mountPath: /mnt/trusted-ca, readOnly: true}
          volumes:
            - name: ci-kubeconfig
              secret: {secretName: hypershift-ci-promoter-credentials, optional: true}
            - name: trusted-ca
              configMap: {name: trusted-ca, optional: true}
