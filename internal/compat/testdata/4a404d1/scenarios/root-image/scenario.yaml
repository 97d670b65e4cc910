# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: root-image
summary: A pod that promises not to run as root passes Pod Security, but its image does, so the kubelet starts no container.
cluster:
  profile: restricted
deploy:
  - manifest: app.yaml
    namespace: root-image
cases:
  - name: as-reported
    summary: The pod is admitted, and stays in CreateContainerConfigError.
    expect: &refused
      violations:
        - source: kubelet
          rule: runAsNonRoot
          workload: root-image/Deployment/app
          containers: [app]
          message: image will run as root

  - name: user-set
    summary: The fix. The pod names a user of its own.
    expect: *refused
    steps:
      - patch:
          object: root-image/Deployment/app
          with: {spec: {template: {spec: {securityContext: {runAsUser: 1000}}}}}
        expect: {state: ready}
      - probe: {object: root-image/Deployment/app, exec: [id, -u], equals: "1000"}
