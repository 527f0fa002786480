# Schemaless stand-ins for the families' custom resources.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gameserversets.game.kruise.io
spec:
  group: game.kruise.io
  scope: Namespaced
  names: {kind: GameServerSet, plural: gameserversets}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gameservers.game.kruise.io
spec:
  group: game.kruise.io
  scope: Namespaced
  names: {kind: GameServer, plural: gameservers}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetgroups.elbv2.services.k8s.aws
spec:
  group: elbv2.services.k8s.aws
  scope: Namespaced
  names: {kind: TargetGroup, plural: targetgroups}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: listeners.elbv2.services.k8s.aws
spec:
  group: elbv2.services.k8s.aws
  scope: Namespaced
  names: {kind: Listener, plural: listeners}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: targetgroupbindings.elbv2.k8s.aws
spec:
  group: elbv2.k8s.aws
  scope: Namespaced
  names: {kind: TargetGroupBinding, plural: targetgroupbindings}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fluentpvcs.fluent-pvc-operator.tech.zozo.com
spec:
  group: fluent-pvc-operator.tech.zozo.com
  scope: Cluster
  names: {kind: FluentPVC, plural: fluentpvcs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fluentpvcbindings.fluent-pvc-operator.tech.zozo.com
spec:
  group: fluent-pvc-operator.tech.zozo.com
  scope: Namespaced
  names: {kind: FluentPVCBinding, plural: fluentpvcbindings}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shardingconfigs.ctrlmesh.kusionstack.io
spec:
  group: ctrlmesh.kusionstack.io
  scope: Namespaced
  names: {kind: ShardingConfig, plural: shardingconfigs}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
