apiVersion: gauntlet/v1
kind: Scenario
name: levels
cluster: {kubernetes: "1.30"}
deploy: [{manifest: cronjob.yaml, namespace: app}]
cases:
  - name: privileged
    cluster: {profile: privileged}
    expect: {state: admitted}
  - name: restricted
    cluster: {profile: restricted}
    expect:
      violations: &restricted
        - {source: psa, rule: hostNamespaces}
        - {source: psa, rule: allowPrivilegeEscalation, containers: [main]}
        - {source: psa, rule: capabilities_restricted, containers: [main]}
        - {source: psa, rule: runAsNonRoot, containers: [main]}
        - {source: psa, rule: seccompProfile_restricted, containers: [main]}
      warnings: *restricted
