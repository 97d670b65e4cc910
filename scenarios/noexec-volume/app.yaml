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
          image: gauntlet.invalid/toolbox:1000
          command: [sh, -c, cp /usr/bin/stay-up /work/agent && exec /work/agent]
          volumeMounts: [{name: work, mountPath: /work}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes: [{name: work, emptyDir: {}}]
