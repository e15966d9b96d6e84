apiVersion: v1
kind: ServiceAccount
metadata:
  name: release-service-account
  namespace: crt-redhat-acm-tenant
secrets:
- name: trusted-artifacts-push
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
rules:
- apiGroups:
  - appstudio.redhat.com
  resources:
  - releases
  - releaseplans
  - releaseplanadmissions
  - snapshots
  verbs:
  - get
- apiGroups:
  - appstudio.redhat.com
  resources:
  - enterprisecontractpolicies
  verbs:
  - get
- apiGroups:
  - appstudio.redhat.com
  resources:
  - releases/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightshift-pipeline
  namespace: crt-redhat-acm-tenant
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightshift-pipeline
subjects:
- kind: ServiceAccount
  name: release-service-account
  namespace: crt-redhat-acm-tenant
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: EnterpriseContractPolicy
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
spec:
  description: The key with which this cluster signs its builds. It has no rules.
  publicKey: k8s://openshift-pipelines/public-key
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  labels:
    release.appstudio.openshift.io/auto-release: "true"
    release.appstudio.openshift.io/releasePlanAdmission: hypershift-nightly
    release.appstudio.openshift.io/standing-attribution: "true"
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
spec:
  application: hypershift-operator
  target: crt-redhat-acm-tenant
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata:
  name: hypershift-nightly
  namespace: crt-redhat-acm-tenant
spec:
  applications:
  - hypershift-operator
  data:
    mapping:
      components:
      - destination-imagestream: hypershift/hypershift-operator-main-nightly
        name: hypershift-operator-main
    nightshift:
      apply-mapping:
        strict: true
      cpo-override-check:
        required: true
      tag-image:
        older: skip
        strict: true
  origin: crt-redhat-acm-tenant
  pipeline:
    pipelineRef:
      params:
      - name: url
        value: https://example.com/nightshift.git
      - name: revision
        value: main
      - name: pathInRepo
        value: pipelines/nightly-release-tag/nightly-release-tag.yaml
      resolver: git
    serviceAccountName: release-service-account
  policy: hypershift-nightly
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata:
  name: hypershift-rollout
  namespace: crt-redhat-acm-tenant
spec:
  applications:
  - hypershift-operator
  data:
    nightshift:
      rollout-operator:
        enableCpoOverrides: true
        imagestream: hypershift/hypershift-operator-main-nightly
        onFailure: undo
        waves:
        - clusters:
          - local-cluster
          name: canary
          soak: 30m
        - name: stage
          parallel: 10
          selector: env=stage
          soak: 45m
        - name: rest
          parallel: 25
          selector: env=prod
  origin: crt-redhat-acm-tenant
  pipeline:
    pipelineRef:
      params:
      - name: url
        value: https://example.com/nightshift.git
      - name: revision
        value: main
      - name: pathInRepo
        value: pipelines/nightly-rollout/nightly-rollout.yaml
      resolver: git
    serviceAccountName: release-service-account
    timeouts:
      pipeline: 8h30m
      tasks: 8h
  policy: hypershift-nightly
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
rules:
- apiGroups:
  - appstudio.redhat.com
  resources:
  - releaseplans
  - snapshots
  verbs:
  - get
- apiGroups:
  - appstudio.redhat.com
  resources:
  - releases
  verbs:
  - list
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-promoter
subjects:
- kind: ServiceAccount
  name: nightly-promoter
  namespace: crt-redhat-acm-tenant
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: promote-accepted
  namespace: crt-redhat-acm-tenant
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 600
      backoffLimit: 0
      template:
        spec:
          containers:
          - args:
            - --imagestream=hypershift/hypershift-operator-main-nightly
            - --releasePlan=hypershift-accepted
            command:
            - /promote-accepted
            env:
            - name: HOME
              value: /tekton/home
            - name: GOMEMLIMIT
              value: 120MiB
            image: example.com/nightshift/promote-accepted:unpublished
            name: promote-accepted
            resources:
              limits:
                memory: 192Mi
              requests:
                cpu: 50m
                memory: 192Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
              runAsNonRoot: true
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - mountPath: /var/workdir
              name: workdir
            - mountPath: /tmp
              name: tmp
            - mountPath: /mnt/trusted-ca
              name: trusted-ca
              readOnly: true
            - mountPath: /credentials
              name: ci-kubeconfig
              readOnly: true
          restartPolicy: Never
          serviceAccountName: nightly-promoter
          volumes:
          - emptyDir: {}
            name: workdir
          - emptyDir: {}
            name: tmp
          - configMap:
              items:
              - key: ca-bundle.crt
                path: ca-bundle.crt
              name: trusted-ca
              optional: true
            name: trusted-ca
          - name: ci-kubeconfig
            secret:
              items:
              - key: kubeconfig
                path: kubeconfig
              optional: true
              secretName: hypershift-ci-promoter-credentials
  schedule: '*/15 * * * *'
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  labels:
    release.appstudio.openshift.io/auto-release: "false"
    release.appstudio.openshift.io/releasePlanAdmission: hypershift-rollout
  name: hypershift-accepted
  namespace: crt-redhat-acm-tenant
spec:
  application: hypershift-operator
  target: crt-redhat-acm-tenant
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-pruner
  namespace: crt-redhat-acm-tenant
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: prune-nightlies
  namespace: crt-redhat-acm-tenant
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 1800
      backoffLimit: 0
      template:
        spec:
          automountServiceAccountToken: false
          containers:
          - args:
            - --imagestream=hypershift/hypershift-operator-main-nightly
            - --older-than=720h
            command:
            - /prune-nightlies
            env:
            - name: HOME
              value: /tekton/home
            - name: GOMEMLIMIT
              value: 80MiB
            image: example.com/nightshift/prune-nightlies:unpublished
            name: prune-nightlies
            resources:
              limits:
                memory: 128Mi
              requests:
                cpu: 50m
                memory: 128Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
              runAsNonRoot: true
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - mountPath: /var/workdir
              name: workdir
            - mountPath: /tmp
              name: tmp
            - mountPath: /mnt/trusted-ca
              name: trusted-ca
              readOnly: true
            - mountPath: /credentials
              name: ci-kubeconfig
              readOnly: true
          restartPolicy: Never
          serviceAccountName: nightly-pruner
          volumes:
          - emptyDir: {}
            name: workdir
          - emptyDir: {}
            name: tmp
          - configMap:
              items:
              - key: ca-bundle.crt
                path: ca-bundle.crt
              name: trusted-ca
              optional: true
            name: trusted-ca
          - name: ci-kubeconfig
            secret:
              items:
              - key: kubeconfig
                path: kubeconfig
              optional: true
              secretName: hypershift-ci-pruner-credentials
  schedule: 37 3 * * *
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
rules:
- apiGroups:
  - appstudio.redhat.com
  resources:
  - releaseplans
  - releaseplanadmissions
  - snapshots
  - releases
  verbs:
  - get
  - list
- apiGroups:
  - tekton.dev
  resources:
  - pipelineruns
  - taskruns
  verbs:
  - list
- apiGroups:
  - ""
  resourceNames:
  - watch-stream
  resources:
  - configmaps
  verbs:
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nightly-watcher
subjects:
- kind: ServiceAccount
  name: nightly-watcher
  namespace: crt-redhat-acm-tenant
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: watch-stream
  namespace: crt-redhat-acm-tenant
spec:
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      activeDeadlineSeconds: 600
      backoffLimit: 0
      template:
        spec:
          containers:
          - args:
            - --imagestream=hypershift/hypershift-operator-main-nightly
            - --ignorePaths=docs/,*.md
            command:
            - /watch-stream
            env:
            - name: HOME
              value: /tekton/home
            - name: GOMEMLIMIT
              value: 120MiB
            image: example.com/nightshift/watch-stream:unpublished
            name: watch-stream
            resources:
              limits:
                memory: 192Mi
              requests:
                cpu: 50m
                memory: 192Mi
            securityContext:
              allowPrivilegeEscalation: false
              capabilities:
                drop:
                - ALL
              readOnlyRootFilesystem: true
              runAsNonRoot: true
            terminationMessagePolicy: FallbackToLogsOnError
            volumeMounts:
            - mountPath: /var/workdir
              name: workdir
            - mountPath: /tmp
              name: tmp
            - mountPath: /mnt/trusted-ca
              name: trusted-ca
              readOnly: true
            - mountPath: /credentials
              name: ci-kubeconfig
              readOnly: true
            - mountPath: /webhook
              name: webhook-file
              readOnly: true
            - mountPath: /heartbeat
              name: heartbeat-file
              readOnly: true
          restartPolicy: Never
          serviceAccountName: nightly-watcher
          volumes:
          - emptyDir: {}
            name: workdir
          - emptyDir: {}
            name: tmp
          - configMap:
              items:
              - key: ca-bundle.crt
                path: ca-bundle.crt
              name: trusted-ca
              optional: true
            name: trusted-ca
          - name: ci-kubeconfig
            secret:
              items:
              - key: kubeconfig
                path: kubeconfig
              optional: true
              secretName: hypershift-ci-watcher-credentials
          - name: webhook-file
            secret:
              items:
              - key: url
                path: url
              optional: true
              secretName: nightly-webhook
          - name: heartbeat-file
            secret:
              items:
              - key: heartbeat
                path: url
              optional: true
              secretName: nightly-webhook
  schedule: '*/15 * * * *'
