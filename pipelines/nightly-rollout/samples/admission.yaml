# Admits the plan of tasks/promote-accepted/samples.
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata:
  name: hypershift-rollout
  namespace: crt-redhat-acm-tenant
spec:
  applications: [hypershift-operator]
  origin: crt-redhat-acm-tenant
  policy: hypershift-nightly
  pipeline:
    serviceAccountName: release-service-account
    # A wave takes a turn each time that parallel fits into it. A turn may last 35 minutes: timeoutMinutes twice, and
    # settleSeconds. Add the soaks, and a turn for an undo: 7h40m for these waves, with up to 10 and 200 clusters in the
    # last two. Then double it, since a run may have to wait for the one before it.
    timeouts: {pipeline: 16h30m, tasks: 16h}
    pipelineRef:
      resolver: git
      params:
        - {name: url, value: "https://example.com/nightshift.git"}
        - {name: revision, value: main}
        - {name: pathInRepo, value: pipelines/nightly-rollout/nightly-rollout.yaml}
  data:
    nightshift:
      rollout-operator:
        imagestream: hypershift/hypershift-operator-main-nightly
        # Without waves, list them: clusters: [local-cluster]
        # Quote each selector: YAML drops the start of one that begins with !, and the task cannot tell.
        waves:
          - {name: canary, clusters: [local-cluster], soak: 30m}
          - {name: stage, selector: "env=stage", parallel: 10, soak: 45m}
          - {name: rest, selector: "env=prod", parallel: 25}
        onFailure: undo
        # Without this, the hub's kubeconfig needs a context named after each cluster.
        # clusterProxy: https://cluster-proxy-user.apps.hub.example.com
        enableCpoOverrides: true
