# `make generate` renders the samples from this file, and `make publish` points them at your repository.
# For a set-up of your own, use `nightshift init`: its defaults are better.
format: 1
namespace: crt-redhat-acm-tenant
application: hypershift-operator
names: {plan: hypershift-nightly}
components:
  - name: hypershift-operator-main
    stream: hypershift/hypershift-operator-main-nightly
pipeline:
  pods: 5
  verified: false
  git: {url: "https://example.com/nightshift.git", revision: main}
prune: {olderThan: 720h}
watch: true
rollout:
  waves:
    - {name: canary, clusters: [local-cluster], soak: 30m}
    - {name: stage, selector: "env=stage", parallel: 10, soak: 45m}
    - {name: rest, selector: "env=prod", parallel: 25}
  onFailure: undo
  enableCpoOverrides: true
  selectable: []
  # This is enough for 10 and 200 clusters in the last two waves.
  timeout: 16h
