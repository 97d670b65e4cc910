# Who changed what, who read a Secret or a ConfigMap, and who entered a pod. No bodies, which could hold credentials.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    resources: [{group: "", resources: [secrets, configmaps, pods/exec, pods/portforward, pods/proxy, services/proxy]}]
  - level: None
    verbs: [get, list, watch]
  - level: None
    resources: [{group: coordination.k8s.io, resources: [leases]}]
  - level: Metadata
