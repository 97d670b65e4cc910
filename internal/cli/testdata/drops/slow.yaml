apiVersion: apps/v1
kind: Deployment
metadata: {name: slow, namespace: team}
spec:
  selector: {matchLabels: {app: slow}}
  template:
    metadata: {labels: {app: slow}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: slow
          image: gauntlet.invalid/toolbox:1000
          readinessProbe: {exec: {command: [timeout, "2", bash, -c, "echo >/dev/tcp/web.default/80"]}, periodSeconds: 1, timeoutSeconds: 5, initialDelaySeconds: 35}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
