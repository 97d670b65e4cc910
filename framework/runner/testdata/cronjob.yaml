apiVersion: batch/v1
kind: CronJob
metadata: {name: w}
spec:
  schedule: "0 0 29 2 *"
  jobTemplate:
    spec:
      template:
        spec:
          hostPID: true
          restartPolicy: Never
          containers: [{name: main, image: registry.example/w:1}]
