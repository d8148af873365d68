# A standing cluster for `ray job submit`: a head without a GPU, and up to eight GPUs while trials need them.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: vhaf
spec:
  rayVersion: "2.61.0"
  authOptions: {mode: token}  # KubeRay makes the token and keeps it in a Secret
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}

  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams: {num-cpus: "0", num-gpus: "0"}  # the driver only
    template:
      metadata:
        labels: {vhaf-mlflow-client: "true"}
      spec:
        restartPolicy: Never
        securityContext: &user
          runAsNonRoot: true
          fsGroup: 1000
          fsGroupChangePolicy: OnRootMismatch
        containers:
          - name: head
            image: &image registry.example.com/vhaf:0.3.0
            workingDir: /opt/vhaf
            envFrom: &settings
              - configMapRef: {name: vhaf}
              - secretRef: {name: vhaf-credentials, optional: true}  # for a bucket or a private model
            resources:
              requests: {cpu: "2", memory: 12Gi}
              limits: {cpu: "2", memory: 12Gi}
            volumeMounts: &mounts
              - {name: searches, mountPath: /mnt/vhaf}
        volumes: &volumes
          - name: searches
            persistentVolumeClaim: {claimName: vhaf-searches}

  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          restartPolicy: Never
          securityContext: *user
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: worker
              image: *image
              workingDir: /opt/vhaf
              envFrom: *settings
              resources:
                requests: {cpu: "4", memory: 24Gi, nvidia.com/gpu: 1}
                limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: 1}
              volumeMounts: *mounts
          volumes: *volumes
