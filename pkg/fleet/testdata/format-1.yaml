# What a hub holds in format 1 of the annotations. Later releases must go on reading it, so never edit this file.
# The clock of the tests begins at 2000-01-01T00:00:00Z.
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: canary
  name: hypershift-override-images
  annotations:
    nightshift.hypershift.openshift.io/rollout: >-
      {"format":1,"image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","previous":null,"verified":true}
    nightshift.hypershift.openshift.io/progress: >-
      {"format":1,"image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "requested":"1999-12-31T23:30:00Z","wave":"canary","verifiedSince":"1999-12-31T23:40:00Z",
      "tenants":{"hostedClusters":{"clusters/tenant":{"edition":"01234567.1.false","well":true}},
      "nodePools":{"clusters/tenant":{"edition":"89abcdef.1.false","well":true,"config":"hash-0"}}},
      "tenantsChecked":true}
data:
  hypershift-operator: example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: stage-1
  name: hypershift-override-images
  annotations:
    nightshift.hypershift.openshift.io/rollout: >-
      {"format":1,"image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","previous":null}
    nightshift.hypershift.openshift.io/progress: >-
      {"format":1,"image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "requested":"1999-12-31T23:30:00Z","wave":"stage","blamed":"sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "replacedNodes":true,"wasDegraded":true,"ourFlag":true}
data:
  hypershift-operator: example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: stage-2
  name: hypershift-override-images
  annotations:
    nightshift.hypershift.openshift.io/rollout: >-
      {"format":1,"image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","previous":null,"verified":true}
    nightshift.hypershift.openshift.io/progress: >-
      {"format":1,"image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "requested":"1999-12-31T22:00:00Z","wave":"stage","verifiedSince":"1999-12-31T22:10:00Z","soaked":true,
      "tenantsChecked":true}
data:
  hypershift-operator: example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: dev
  name: hypershift-override-images
  annotations:
    nightshift.hypershift.openshift.io/harm: >-
      {"format":1,"cluster":"dev","image":"example.com/team/operator@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
      "time":"1999-12-31T23:50:00Z","what":"NodePool clusters/tenant is replacing its nodes (UpdatingConfig)",
      "replacesNodes":true}
