# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: read-only-root
summary: A program writes a file at its start, and crashes once its root file system is read-only.
cluster:
  profile: restricted
deploy:
  - manifest: app.yaml
    namespace: read-only-root
cases:
  - name: as-reported
    summary: The container fails again and again with EROFS.
    expect: &failing
      violations:
        - source: runtime
          rule: readOnlyRootFilesystem
          workload: read-only-root/Deployment/app
          containers: [app]
          message: /tmp/app.pid

  - name: scratch-volume
    summary: The fix. An emptyDir is mounted where it writes, and the rest stays read-only.
    expect: *failing
    steps:
      - patch:
          object: read-only-root/Deployment/app
          with:
            spec:
              template:
                spec:
                  volumes: [{name: tmp, emptyDir: {}}]
                  containers:
                    - name: app
                      volumeMounts: [{name: tmp, mountPath: /tmp}]
        expect: {state: ready}
      - probe: {object: read-only-root/Deployment/app, exec: [touch, /etc/app], exitCode: 1, contains: Read-only file system}
