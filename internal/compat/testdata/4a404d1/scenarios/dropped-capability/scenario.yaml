# yaml-language-server: $schema=../../framework/scenario/scenario.schema.json
apiVersion: gauntlet/v1
kind: Scenario
name: dropped-capability
summary: An entry point hands its data folder to another user, and crashes once all capabilities are dropped.
cluster:
  profile: restricted
deploy:
  - manifest: app.yaml
    namespace: dropped-capability
cases:
  - name: as-reported
    summary: Even as root, the container fails again and again with EPERM.
    expect: &failing
      violations:
        - source: runtime
          rule: operationNotPermitted
          workload: dropped-capability/Deployment/app
          containers: [app]
          message: chown

  - name: capability-added
    summary: The fix. The one capability that it needs is added back, which baseline allows.
    expect: *failing
    steps:
      - patch:
          object: dropped-capability/Deployment/app
          with:
            spec:
              template:
                spec:
                  containers:
                    - name: app
                      securityContext: {capabilities: {add: [CHOWN]}}
        expect: {state: ready}
