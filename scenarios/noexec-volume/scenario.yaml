# yaml-language-server: $schema=../../internal/input/scenariofile/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: noexec-volume
summary: A container unpacks a program into an emptyDir, and cannot run it on a host that mounts /var noexec.
cluster:
  profile: restricted
  node:
    noexec: [/var]
deploy:
  - manifest: app.yaml
    namespace: noexec-volume
cases:
  - name: as-reported
    summary: The shell says only "Permission denied". A volume in memory is the fix, since it is a mount of its own.
    expect:
      violations:
        - {source: runtime, rule: noexec, workload: noexec-volume/Deployment/app, containers: [app], message: mounts /var noexec}
    steps:
      - patch:
          object: noexec-volume/Deployment/app
          with: {spec: {template: {spec: {volumes: [{name: work, emptyDir: {medium: Memory}}]}}}}
        expect: {state: ready}
