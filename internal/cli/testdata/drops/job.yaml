apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: team}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: migrate
          image: gauntlet.invalid/toolbox:1000
          command: [bash, -c, "until timeout 2 bash -c 'echo >/dev/tcp/web.default/80'; do sleep 1; done"]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
