apiVersion: apps/v1
kind: Deployment
metadata: {name: a, namespace: team}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: wait
          image: gauntlet.invalid/toolbox:1000
          command: [bash, -c, "until timeout 2 bash -c 'echo >/dev/tcp/web.default/80'; do sleep 1; done"]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      containers:
        - name: a
          image: gauntlet.invalid/toolbox:1000
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: b, namespace: team}
spec:
  selector: {matchLabels: {app: b}}
  template:
    metadata: {labels: {app: b}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      initContainers:
        - name: wait
          image: gauntlet.invalid/toolbox:1000
          command: [bash, -c, "until timeout 2 bash -c 'echo >/dev/tcp/web.default/80'; do sleep 1; done"]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      containers:
        - name: b
          image: gauntlet.invalid/toolbox:1000
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
