apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: team}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: operator
          image: gauntlet.invalid/toolbox:1000
          readinessProbe: {exec: {command: [timeout, "2", bash, -c, "echo >/dev/tcp/$KUBERNETES_SERVICE_HOST/443"]}, periodSeconds: 1, timeoutSeconds: 5}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: no-egress, namespace: team}
spec: {podSelector: {}, policyTypes: [Egress]}
