# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: probe-host
summary: A probe that names a host meets baseline, until an upgrade of Kubernetes brings a new check.
cluster:
  profile: baseline
deploy:
  - {name: app, manifest: app.yaml, namespace: probe-host}
cases:
  - name: as-reported
    summary: The same Deployment under the same profile is refused from 1.34.
    expect:
      - when: {kubernetes: ">=1.34"}
        violations:
          - {source: psa, rule: hostProbesAndHostLifecycle, workload: probe-host/Deployment/app}
      - state: admitted

  - name: host-left-out
    summary: The fix. Without a host, the kubelet probes the pod's own address.
    deploy:
      - name: app
        patches:
          - object: Deployment/app
            with: [{op: remove, path: /spec/template/spec/containers/0/readinessProbe/tcpSocket/host}]
    expect: {state: admitted}
