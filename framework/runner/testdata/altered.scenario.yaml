apiVersion: gauntlet/v1
kind: Scenario
name: altered
cluster: {kubernetes: "1.30", profile: baseline}
deploy: [{name: cronjob, manifest: cronjob.yaml}]
cases:
  - name: labels-the-default-namespace
    deploy: [{manifest: privileged-default.yaml}]
    expect: {state: admitted}
  - name: does-not-see-the-label
    expect: {violations: [{source: psa, rule: hostNamespaces}]}
