# One workload of each kind, all with hostPID. Some come before what they need.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: w}
    spec:
      replicas: 3
      selector: {matchLabels: {kind: deployment}}
      template:
        metadata: {labels: {kind: deployment}}
        spec: &spec
          hostPID: true
          serviceAccountName: own
          containers: [{name: main, image: registry.example/w:1}]
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: w}
    spec:
      replicas: 3
      serviceName: w
      selector: {matchLabels: {kind: statefulset}}
      template: {metadata: {labels: {kind: statefulset}}, spec: *spec}
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: w}
    spec:
      selector: {matchLabels: {kind: daemonset}}
      template: {metadata: {labels: {kind: daemonset}}, spec: {<<: *spec, nodeSelector: {disk: ssd}}}
  - apiVersion: apps/v1
    kind: ReplicaSet
    metadata: {name: w}
    spec:
      selector: {matchLabels: {kind: replicaset}}
      template: {metadata: {labels: {kind: replicaset}}, spec: *spec}
  - apiVersion: v1
    kind: ReplicationController
    metadata: {name: w}
    spec:
      template: {metadata: {labels: {kind: controller}}, spec: *spec}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: w}
    spec:
      template: {spec: {<<: *spec, restartPolicy: Never}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: w}
    spec: *spec
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: own}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: roomy}
spec: {hard: {pods: "100"}}
