apiVersion: v1
kind: Pod
metadata:
  name: owned
  labels: {owner: team}
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: app
      image: gauntlet.invalid/toolbox:1000
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
