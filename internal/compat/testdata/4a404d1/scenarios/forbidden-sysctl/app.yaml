apiVersion: v1
kind: Namespace
metadata:
  name: forbidden-sysctl
  labels: {pod-security.kubernetes.io/enforce: privileged}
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
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        sysctls:
          - {name: net.core.somaxconn, value: "8192"}
          - {name: net.ipv4.ip_local_port_range, value: 20000 60000}
      containers:
        - name: app
          image: gauntlet.invalid/toolbox:1000
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
