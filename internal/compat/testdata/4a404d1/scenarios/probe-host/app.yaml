apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      containers:
        - name: app
          image: gauntlet.invalid/toolbox:1000
          readinessProbe:
            tcpSocket: {host: 127.0.0.1, port: 8080}
