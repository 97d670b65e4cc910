apiVersion: v1
kind: Pod
metadata: {name: pair}
spec:
  containers:
    - name: innocent
      image: gauntlet.invalid/toolbox:1000
    - name: reader
      image: gauntlet.invalid/toolbox:1000
      command: [sh, -c, "(cat /test/key); exec stay-up"]
      volumeMounts: [{name: test, mountPath: /test}]
  volumes: [{name: test, hostPath: {path: /srv/test}}]
