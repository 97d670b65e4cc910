apiVersion: apps/v1
kind: Deployment
metadata: {name: broken, namespace: team}
spec:
  selector: {matchLabels: {app: broken}}
  template:
    metadata: {labels: {app: broken}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: broken
          image: gauntlet.invalid/toolbox:1000
          readinessProbe: {exec: {command: [timeout, "2", bash, -c, "false"]}, periodSeconds: 1, timeoutSeconds: 5}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
