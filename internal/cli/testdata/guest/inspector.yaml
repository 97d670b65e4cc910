apiVersion: v1
kind: Pod
metadata: {name: inspector}
spec:
  containers:
    - name: inspector
      image: gauntlet.invalid/toolbox:1000
      securityContext: {privileged: true}
      volumeMounts: [{name: node, mountPath: /node, readOnly: true}]
    - name: server
      image: gauntlet.invalid/etcd:guest
      args: [--data-dir=/data, "--listen-metrics-urls=http://0.0.0.0:2381"]
  volumes: [{name: node, hostPath: {path: /}}]
