apiVersion: apps/v1
kind: Deployment
metadata: {name: api-client}
spec:
  selector:
    matchLabels: {app: api-client}
  template:
    metadata:
      labels: {app: api-client}
    spec:
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: client
          image: gauntlet.invalid/toolbox:1000
          command: [sh, -c, "cat /var/run/secrets/kubernetes.io/serviceaccount/token >/dev/null && touch /tmp/connected; exec stay-up"]
          readinessProbe:
            exec: {command: [test, -e, /tmp/connected]}
            periodSeconds: 1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
