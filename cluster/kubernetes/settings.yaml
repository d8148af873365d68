# What rayjob.yaml and raycluster.yaml share. It outlives both, so a new cluster resumes the search.
apiVersion: v1
kind: ConfigMap
metadata:
  name: vhaf
data:
  VHAF_STUDY: fewasp
  VHAF_STORAGE: /mnt/vhaf/searches  # or s3://bucket/prefix
  MLFLOW_TRACKING_URI: http://vhaf-mlflow:5000
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: vhaf-searches
spec:
  # Every node writes here. Name a storageClassName if the default class cannot do that.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 500Gi}
