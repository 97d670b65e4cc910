apiVersion: batch/v1
kind: Job
metadata: {name: hook, namespace: team, annotations: {helm.sh/hook: pre-install}}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: hook
          image: gauntlet.invalid/toolbox:1000
          command: [timeout, "3", bash, -c, "echo >/dev/tcp/web.default/80"]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
