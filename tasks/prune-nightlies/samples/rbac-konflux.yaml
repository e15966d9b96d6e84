# For the Konflux cluster: the CronJob's account, which needs no rights there.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nightly-pruner
  namespace: crt-redhat-acm-tenant
