# What the families look up.
apiVersion: v1
kind: Namespace
metadata: {name: apps}
---
apiVersion: fluent-pvc-operator.tech.zozo.com/v1alpha1
kind: FluentPVC
metadata:
  name: logs
spec:
  pvcSpecTemplate:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: 1Gi}
  pvcVolumeName: logs
  pvcVolumeMountPath: /var/log/app
  commonEnvs:
    - {name: LOG_DIR, value: /var/log/app}
  sidecarContainerTemplate:
    name: shipper
    image: example.com/shipper:1
  pvcFinalizerJobSpecTemplate:
    template:
      spec:
        restartPolicy: Never
        containers:
          - {name: drain, image: "example.com/shipper:1", args: [--once]}
---
apiVersion: ctrlmesh.kusionstack.io/v1alpha1
kind: ShardingConfig
metadata:
  name: east
  namespace: apps
spec:
  selector:
    matchLabels: {shard: east}
  controller:
    leaderElectionName: operator-leader
