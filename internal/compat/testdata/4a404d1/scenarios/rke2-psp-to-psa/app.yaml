apiVersion: apps/v1
kind: StatefulSet
metadata: {name: app}
spec:
  serviceName: app
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - {name: app, image: "gauntlet.invalid/toolbox:1000"}
