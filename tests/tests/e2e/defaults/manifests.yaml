# Manifests that lack defaults, and that spell out zero values and unknown fields.
apiVersion: v1
kind: Pod
metadata: {name: bare}
spec:
  containers: [{name: app, image: app}]
---
apiVersion: v1
kind: Pod
metadata: {name: zeros, labels: {empty: "", none: null}, annotations: {}, creationTimestamp: null}
unknown: 1
spec:
  unknown: {a: 1}
  hostNetwork: false
  hostPID: false
  hostIPC: false
  hostUsers: true
  hostname: ""
  automountServiceAccountToken: false
  enableServiceLinks: false
  shareProcessNamespace: false
  terminationGracePeriodSeconds: 0
  serviceAccount: old
  nodeSelector: {}
  affinity: {}
  imagePullSecrets: []
  initContainers: null
  dnsConfig: {options: [{name: a, value: ""}, {name: b}]}
  securityContext: {runAsUser: 0, runAsNonRoot: false, fsGroup: 0, supplementalGroups: [], sysctls: [{name: kernel.shm_rmid_forced, value: ""}]}
  containers:
  - name: app
    image: app:1
    imagePullPolicy: ""
    args: [""]
    command: []
    env: []
    tty: false
    stdin: false
    stdinOnce: false
    ports: [{containerPort: 80, hostPort: 0, name: ""}]
    resources: {limits: {}, requests: {}}
    securityContext: {privileged: false, readOnlyRootFilesystem: false, capabilities: {add: []}, unknown: true}
    volumeMounts: [{name: claim, mountPath: /claim, readOnly: false, subPath: ""}]
    livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: a, value: ""}]}, initialDelaySeconds: 0, periodSeconds: 0}
  volumes:
  - {name: claim, persistentVolumeClaim: {claimName: a, readOnly: false}}
  - {name: csi, csi: {driver: a.example.com, readOnly: false, fsType: "", volumeAttributes: {limits: "0.5"}}}
  - {name: gce, gcePersistentDisk: {pdName: a, partition: 0}}
  - {name: secret, secret: {secretName: a, defaultMode: 0, optional: false}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: full}
spec:
  hostNetwork: true
  serviceAccount: old
  serviceAccountName: new
  initContainers:
  - {name: init, image: init, ports: [{containerPort: 81}], resources: {limits: {cpu: 1, memory: 1024Mi}}}
  containers:
  - name: app
    image: app:1
    ports: [{containerPort: 80}]
    resources: {limits: {cpu: 0.5, memory: 1.5Gi}, requests: {cpu: 100m}}
    env:
    - {name: EMPTY, value: ""}
    - {name: FIELD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: LIMIT, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
    - {name: SHARE, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 0.001}}}
    readinessProbe: {grpc: {port: 80}}
    startupProbe: {tcpSocket: {port: http}, failureThreshold: 30}
    lifecycle: {postStart: {httpGet: {port: 80}}, preStop: {httpGet: {port: 80, path: /stop}}}
  volumes:
  - {name: nothing}
  - {name: host, hostPath: {path: /a}}
  - {name: map, configMap: {name: a}}
  - {name: secret, secret: {secretName: a}}
  - {name: facts, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
  - name: projected
    projected:
      sources:
      - serviceAccountToken: {path: token}
      - downwardAPI: {items: [{path: a, resourceFieldRef: {containerName: app, resource: limits.cpu}}]}
  - name: ephemeral
    ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], selector: {matchLabels: {}, matchExpressions: [{key: a, operator: Exists, values: []}]}, resources: {requests: {storage: 1024Mi}}}}}
  - {name: iscsi, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:a", lun: 0, chapAuthSession: false}}
  - {name: rbd, rbd: {monitors: [a], image: a}}
  - {name: azure, azureDisk: {diskName: a, diskURI: "https://a.example.com/a.vhd"}}
  - {name: scale, scaleIO: {gateway: a, system: a, volumeName: a, secretRef: {name: a}, sslEnabled: false}}
---
apiVersion: v1
kind: Pod
metadata: {name: guaranteed}
spec:
  containers: [{name: app, image: app, resources: {limits: {cpu: 1, memory: 1Gi}, requests: {memory: "1073741824"}}}]
---
apiVersion: v1
kind: PodTemplate
metadata: {name: bare}
template:
  spec:
    hostNetwork: true
    containers: [{name: app, image: app, ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: bare}
spec:
  selector: {}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: bare}
spec:
  minReadySeconds: 0
  selector: {matchLabels: {app: a}, matchExpressions: []}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: bare}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}, creationTimestamp: null}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: zeros}
spec:
  replicas: 0
  paused: false
  revisionHistoryLimit: 0
  strategy: {rollingUpdate: {maxUnavailable: 0}}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreated}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: bare}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: bare}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: claims}
spec:
  serviceName: a
  ordinals: {}
  updateStrategy: {type: RollingUpdate}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: app}]}}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 0.5Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: bare}
spec:
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed}
spec:
  completions: 3
  completionMode: Indexed
  backoffLimitPerIndex: 0
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: parallel}
spec:
  parallelism: 2
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: bare}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
      template: {spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}
---
apiVersion: v1
kind: Service
metadata: {name: bare}
spec: {ports: [{port: 80}], selector: {app: ""}}
---
apiVersion: v1
kind: Service
metadata: {name: zeros}
spec:
  ports: [{port: 80, targetPort: 0, nodePort: 0}]
  selector: {}
  externalIPs: []
  publishNotReadyAddresses: false
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 1}}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata: {name: on-nodes}
spec: {type: NodePort, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: external-address}
spec: {externalIPs: [192.0.2.1], ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: external-name}
spec: {type: ExternalName, externalName: a.example.com}
---
apiVersion: v1
kind: Secret
metadata: {name: texts}
data: {a: YQ==, b: Yg==, empty: ""}
stringData: {b: other, c: zoë}
---
apiVersion: v1
kind: Secret
metadata: {name: bare}
data: {}
immutable: false
---
apiVersion: v1
kind: ConfigMap
metadata: {name: bare}
data: {empty: "", limits: "0.5", none: null}
binaryData: {}
---
apiVersion: v1
kind: Namespace
metadata: {name: bare, labels: {kubernetes.io/metadata.name: other}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: bare}
spec: {accessModes: [ReadWriteOnce], selector: {}, resources: {requests: {storage: 1000M}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: cloned}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  dataSource: {kind: PersistentVolumeClaim, name: other}
  resources: {requests: {storage: 1Gi}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: bare}
provisioner: a.example.com
parameters: {}
allowVolumeExpansion: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: bare}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: empty}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: []}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bare}
roleRef: {kind: Role, name: a}
subjects: [{kind: User, name: a}, {kind: Group, name: a}, {kind: ServiceAccount, name: a, apiGroup: ""}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: bare}
roleRef: {apiGroup: "", kind: ClusterRole, name: a}
subjects: []
