apiVersion: apps/v1
kind: Deployment
metadata: {name: client, namespace: team}
spec:
  selector: {matchLabels: {app: client}}
  template:
    metadata: {labels: {app: client}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: client
          image: gauntlet.invalid/toolbox:1000
          readinessProbe: {exec: {command: [timeout, "2", bash, -c, "echo >/dev/tcp/web.default/80"]}, periodSeconds: 1, timeoutSeconds: 5}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
