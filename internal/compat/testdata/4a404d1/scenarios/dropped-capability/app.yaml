apiVersion: v1
kind: Namespace
metadata:
  name: dropped-capability
  labels: {pod-security.kubernetes.io/enforce: baseline}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
        - name: app
          image: gauntlet.invalid/toolbox:root
          command: [sh, -c, chown 1000 /data && exec stay-up]
          volumeMounts: [{name: data, mountPath: /data}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: data, emptyDir: {}}]
