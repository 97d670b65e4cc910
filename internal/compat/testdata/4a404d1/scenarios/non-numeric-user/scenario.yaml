# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: non-numeric-user
summary: The image's USER is a name, so under runAsNonRoot the kubelet cannot tell that it is not root.
cluster:
  profile: restricted
deploy:
  - manifest: app.yaml
    namespace: non-numeric-user
cases:
  - name: as-reported
    summary: The pod is admitted, and stays in CreateContainerConfigError.
    expect: &refused
      violations:
        - source: kubelet
          rule: nonNumericUser
          workload: non-numeric-user/Deployment/app
          containers: [app]
          message: non-numeric user (nobody)

  - name: number-given
    summary: The fix. The pod gives the same user's number.
    expect: *refused
    steps:
      - patch:
          object: non-numeric-user/Deployment/app
          with: {spec: {template: {spec: {securityContext: {runAsUser: 65534}}}}}
        expect: {state: ready}
      - probe: {object: non-numeric-user/Deployment/app, exec: [id, -un], equals: nobody}
