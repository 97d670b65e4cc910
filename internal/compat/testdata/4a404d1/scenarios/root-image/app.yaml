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
      containers:
        - name: app
          image: gauntlet.invalid/toolbox:root
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
